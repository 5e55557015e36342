package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ChatMessage;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

class LoginBrowserTest {
    private static final String SHOW =
            "echo \"[$NPM_TOKEN] [$ACME_TOKEN] [$OLD]\"; cat ~/.kube/config 2>/dev/null | sha256sum";

    @Test
    void whatIsStoredInABrowserReachesThatConversationsSandboxAndNoOther(@TempDir Path directory) throws IOException {
        DockerRig docker = DockerRig.docker();
        byte[] content = new byte[3000];
        new Random(5).nextBytes(content);
        Path file = Files.write(directory.resolve("kubeconfig"), content);
        try (var provider = new LoopbackProvider();
                var login = new LoginServer(provider.environment());
                var browser = new Chromium(directory.resolve("profile"));
                var sandboxes = Sandboxes.builder()
                        .mode("image:" + docker.busybox())
                        .environment(docker.environment())
                        .workspace(directory.resolve("workspace"))
                        .stateDirectory(directory.resolve("state"))
                        .loginLinks(login)
                        .open()) {
            Sandbox own = sandboxes.conversation("D123");
            Sandbox other = sandboxes.conversation("D456");
            try {
                own.vault().putEnv("OLD", "old");
                own.warm();
                String link = own.chat(new ChatMessage("/login", true, false))
                        .orElseThrow()
                        .lines()
                        .toList()
                        .getLast();
                useThePage(browser, link, file);

                assertThat(own.run(SHOW).stdout()).startsWith("[npm secret] [access-1] []\n" + Hex.sha256(content));
                assertThat(other.run(SHOW).stdout()).startsWith("[] [] []\n" + Hex.sha256(""));
            } finally {
                own.purge();
                other.purge();
            }
        }
    }

    @Test
    void inAFilteredConversationAPresetIsBoundAndThePageSaysWhatIsNotAllowed(@TempDir Path directory)
            throws IOException {
        Path state = directory.resolve("state");
        PrivateFiles.write(state.resolve("settings.json"), """
                {"sandbox": {"network": "filtered", "egress": {"allow": ["github.com", "api.github.com"]}}}
                """.getBytes(UTF_8));
        Sandboxes.Builder builder = Sandboxes.builder().stateDirectory(state);
        Vault vault = builder.openVaults().conversation("D123");
        try (var login = new LoginServer(Map.of("GITHUB_OAUTH_CLIENT_ID", "id", "GITHUB_OAUTH_CLIENT_SECRET", "s"));
                var browser = new Chromium(directory.resolve("profile"))) {
            browser.driver.get(login.issue(vault, builder.openEgress("D123")) + "?add=github");
            browser.find("[name=GH_TOKEN]").sendKeys("token", Keys.ENTER);
            browser.awaitText("Commands cannot read GH_TOKEN or GITHUB_TOKEN.");
            assertThat(browser.find(".notice").getText()).contains("uploads.github.com");
            assertThat(vault.hosts()).containsEntry("GH_TOKEN", Preset.GITHUB_HOSTS);

            browser.driver.findElement(By.linkText("GitHub")).click();
            browser.awaitText("Personal access token");
            browser.photograph("login-bound", 1040);
            browser.photograph("login-bound-phone", 320);
        }
    }

    private static void useThePage(Chromium browser, String link, Path file) throws IOException {
        browser.driver.get(link);
        assertThat(browser.find("#vault").getText()).isEqualTo("d123");
        // By keyboard alone.
        browser.find("#add [name=name]").sendKeys("NPM_TOKEN", Keys.TAB, "npm secret", Keys.TAB, Keys.ENTER);
        browser.awaitText("Stored NPM_TOKEN.");
        browser.find("[aria-label='Delete OLD?']").sendKeys(Keys.ENTER);
        browser.find("[aria-label='Yes, delete OLD']").sendKeys(Keys.ENTER);
        browser.awaitText("Deleted OLD.");

        browser.driver.findElement(By.linkText("File")).click();
        browser.find("[name=upload]").sendKeys(file.toString());
        browser.find("[name=target]").sendKeys("~/.kube/config", Keys.ENTER);
        browser.awaitText("Stored kubeconfig. Its path is ~/.kube/config.");

        browser.find("[value=acme]").click();
        browser.find("#allow").click();
        browser.awaitText("Signed in with Acme.");
        assertThat(browser.driver.getPageSource()).doesNotContain("npm secret", "access-1");
        browser.photograph("login", 1040);
        browser.driver.findElement(By.linkText("File")).click();
        browser.awaitText("Path in the sandbox");
        browser.photograph("login-phone", 320);

        browser.find("[value=finish]").click();
        browser.awaitText("All done");
        browser.driver.get(link);
        browser.awaitText("no longer good");
    }
}
