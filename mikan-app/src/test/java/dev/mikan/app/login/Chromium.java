package dev.mikan.app.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.internal.store.state.StateDirectory;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** The machine's own Chromium, headless, which can reach nothing but loopback. */
public final class Chromium implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    final ChromeDriver driver;

    /** Skips the test if Chromium or its driver is missing. Both are named, so that Selenium downloads nothing. */
    public Chromium(Path profile) {
        var options = new ChromeOptions()
                .setBinary(program("chromium"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--disable-dev-shm-usage",
                        "--no-first-run",
                        "--no-proxy-server",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--hide-scrollbars",
                        "--host-resolver-rules=MAP localhost 127.0.0.1, MAP *.localhost 127.0.0.1,"
                                + " MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                        "--user-data-dir=" + profile);
        // A test's TLS proxy signs its own certificate.
        options.setAcceptInsecureCerts(true);
        if (StateDirectory.userId() == 0) {
            // It does not start as root otherwise.
            options.addArguments("--no-sandbox");
        }
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(program("chromedriver"))
                        .withTimeout(TIMEOUT)
                        .build(),
                options);
        driver.manage().timeouts().implicitlyWait(TIMEOUT);
    }

    private static File program(String name) {
        Optional<File> found = Arrays.stream(System.getenv("PATH").split(":", -1))
                .map(directory -> new File(directory, name))
                .filter(File::canExecute)
                .findFirst();
        assumeTrue(found.isPresent(), name + " is not on the PATH (Debian: chromium and chromium-driver)");
        return found.orElseThrow();
    }

    public void open(URI page) {
        driver.get(page.toString());
    }

    public Object run(String script) {
        return driver.executeScript(script);
    }

    public WebElement find(String selector) {
        return driver.findElement(By.cssSelector(selector));
    }

    public void awaitText(String text) {
        await().atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .ignoreExceptionsInstanceOf(WebDriverException.class)
                .untilAsserted(() -> assertThat(find("body").getText()).contains(text));
    }

    /** Saves the whole page at this width under target/screenshots, and checks that it needs no sideways scrolling. */
    void photograph(String name, int width) throws IOException {
        resize(width, 600);
        assertThat(measure("scrollWidth")).isEqualTo(width);
        resize(width, measure("scrollHeight"));
        Files.write(
                Files.createDirectories(Path.of("target/screenshots")).resolve(name + ".png"),
                driver.getScreenshotAs(OutputType.BYTES));
    }

    private int measure(String property) {
        return ((Number) driver.executeScript("return document.documentElement." + property)).intValue();
    }

    private void resize(int width, int height) {
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    @Override
    public void close() {
        driver.quit();
    }
}
