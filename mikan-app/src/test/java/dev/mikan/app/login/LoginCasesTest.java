package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Vault;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** What people really do on the login page, in Chromium, checked by what their commands then get. */
class LoginCasesTest extends LoginFixture {
    private static final int PHONE = 320;
    private static Chromium browser;

    @BeforeAll
    static void startBrowser(@TempDir Path profile) {
        browser = new Chromium(profile);
    }

    @AfterAll
    static void stopBrowser() {
        if (browser != null) {
            browser.close();
        }
    }

    /** Fills a form, with names and values in turn. */
    private static void fill(URI link, String form, String... fields) {
        browser.open(URI.create(link + "?add=" + form));
        for (int i = 0; i < fields.length; i += 2) {
            browser.find("#add [name=" + fields[i] + "]").sendKeys(fields[i + 1]);
        }
    }

    private static void store(String answer) {
        browser.find("#add .primary").click();
        browser.awaitText(answer);
    }

    private String download(String name, String content) throws IOException {
        return Files.writeString(
                        Files.createTempDirectory(directory, "downloads").resolve(name), content)
                .toString();
    }

    private String output(String script) {
        return sandbox.run(script).stdout();
    }

    @Test
    void twoFilesOfOneNameBothStayAndAReplacementSaysSo() throws IOException {
        URI link = link(sandbox, "/login");
        fill(link, "file", "upload", download("config", "kube "), "target", "~/.kube/config");
        store("Its path is ~/.kube/config.");
        fill(link, "file", "upload", download("config", "ssh "), "target", "~/.ssh/config");
        store("Its path is ~/.ssh/config.");
        assertThat(output("cat ~/.kube/config ~/.ssh/config")).isEqualTo("kube ssh ");
        fill(link, "file", "upload", download("config", "ssh2 "), "target", "~/.ssh/config");
        store("It replaced the file at ~/.ssh/config.");
        browser.photograph("login-replaced-phone", PHONE);

        Vault profile = sandboxes.vaults().createShared("team");
        profile.putFile("config", "aws ".getBytes(UTF_8), "~/.aws/config");
        profile.putFile("cluster", "kube2 ".getBytes(UTF_8), "~/.kube/config");
        assertThat(say(sandbox, "/login copy team")).endsWith("replaced what it had as ~/.kube/config.");
        assertThat(output("cat ~/.kube/config ~/.ssh/config ~/.aws/config")).isEqualTo("kube2 ssh2 aws ");
    }

    @Test
    void aPathOrAFileNameMeansWhatTheUserMeant() throws IOException {
        URI link = link(sandbox, "/login");
        fill(link, "file", "upload", download("id_ed25519", "old"), "target", "~/.ssh");
        store("Its path is ~/.ssh/id_ed25519.");
        fill(link, "file", "upload", download("id_ed25519 (1)", "new"), "target", "~/.ssh/id_ed25519");
        store("It replaced the file at ~/.ssh/id_ed25519.");
        fill(link, "file", "upload", download("id_ed25519 (2)", "newer "), "target", "~/.ssh");
        store("It replaced the file at ~/.ssh/id_ed25519.");
        fill(link, "file", "content", "pasted", "target", "~/.ssh");
        store("needs a name");
        browser.find("[name=target]").sendKeys("/config");
        store("Its path is ~/.ssh/config.");
        assertThat(output("cat ~/.ssh/id_ed25519 ~/.ssh/config")).isEqualTo("newer pasted\n");
        assertThat(sandbox.vault().files()).hasSize(2);
    }

    @Test
    void thePageSaysWhatTheModeDeliversAndWarnsOfNoContainerThatIsNotThere() throws IOException {
        fill(link(open("host").conversation("a"), "/login"), "variable", "name", "A", "value", "1");
        assertThat(browser.find("header").getText())
                .contains("gives commands none")
                .doesNotContain("can read");
        browser.find("[value=finish]").click();
        browser.awaitText("All done");
        assertThat(browser.find("main").getText())
                .contains("gives commands none")
                .doesNotContain("next command");
        browser.photograph("login-done-host-phone", PHONE);

        browser.open(link(sandboxes.conversation("container-x"), "/login"));
        assertThat(browser.find("header").getText()).contains("container-x", "Commands in this conversation can read");
    }

    @Test
    void aSecondTapOnAllowDuringASlowSignInLeadsBackToThePageWithWhatWasStored() {
        var requests = new AtomicInteger();
        provider.beforeTokens = () -> {
            requests.incrementAndGet();
            await().pollDelay(Duration.ofSeconds(1)).until(() -> true);
        };
        browser.open(link(sandbox, "/login"));
        browser.find("[value=github]").click();
        browser.find("#allow");
        browser.run(
                "const allow = document.querySelector('#allow'); setTimeout(() => { allow.search += '&again'; allow.click() }, 500); allow.click()");
        browser.awaitText("Signed in with GitHub.");
        assertThat(browser.find("#stored").getText()).contains("GH_TOKEN");
        assertThat(requests).hasValue(1);
    }

    @Test
    void finishStoresWhatWasTypedListsAllThatWasStoredAndMayBeTappedTwice() throws IOException {
        URI link = link(sandbox, "/login");
        fill(link, "file", "content", "x", "name", "notes");
        store("Stored notes.");
        fill(link, "openai", "OPENAI_API_KEY", "typed");
        // The first tap, whose answer the browser drops.
        browser.run(
                "const form = document.querySelector('#add'); form.target = 'first'; document.querySelector('[value=finish]').click(); form.target = ''");
        await().atMost(Duration.ofMinutes(1))
                .until(() -> new Visitor().get(link).statusCode() == 404);
        browser.find("[value=finish]").sendKeys(Keys.ENTER);
        browser.awaitText("All done");
        assertThat(browser.find("#stored").getText()).isEqualTo("~/notes\nOPENAI_API_KEY");
        assertThat(output("echo $OPENAI_API_KEY")).isEqualTo("typed\n");
        browser.photograph("login-done-phone", PHONE);

        fill(link(sandbox, "/login"), "variable", "value", "no name");
        browser.find("[value=finish]").click();
        browser.awaitText("not a variable name");
        assertThat(browser.find("#add [name=value]").getDomProperty("value")).isEqualTo("no name");
        browser.find("#add [name=value]").clear();
        browser.find("[value=finish]").click();
        browser.awaitText("All done, with nothing stored");
    }

    @Test
    void aLinkChangesNothingOnceItsProfileIsDeletedOrItsConversationPurged() {
        URI shared = link(sandbox, "/login shared create team");
        fill(shared, "variable", "name", "A", "value", "1");
        say(sandbox, "/login shared delete team");
        store("no longer good");
        assertThat(sandboxes.vaults().sharedNames()).isEmpty();

        fill(link(sandbox, "/login shared create team"), "variable", "name", "A", "value", "1");
        say(sandbox, "/login shared delete team");
        say(sandbox, "/login shared create team");
        store("no longer good");
        assertThat(sandboxes.vaults().shared("team").envNames()).isEmpty();

        fill(link(sandbox, "/login"), "variable", "name", "A", "value", "1");
        sandbox.purge();
        store("no longer good");
        assertThat(sandbox.vault().envNames()).isEmpty();
    }

    @Test
    void aSignInThatReturnsAfterFinishStoresNothing() {
        URI link = link(sandbox, "/login");
        provider.beforeTokens = () -> new Visitor().submit(link, "action", "finish");
        browser.open(link);
        browser.find("[value=github]").click();
        browser.find("#allow").click();
        browser.awaitText("changed nothing");
        assertThat(sandbox.vault().envNames()).isEmpty();
    }

    @Test
    void theVariablesOfAServiceAreAlwaysThoseOfOneAccount() {
        String show = "echo $GH_TOKEN $GITHUB_TOKEN $GITHUB_OAUTH_ACCESS_TOKEN $ACME_REFRESH";
        URI link = link(sandbox, "/login");
        signIn(link, "acme");
        fill(link, "github", "GH_TOKEN", "first");
        store("Stored GH_TOKEN, GITHUB_TOKEN.");
        browser.find("button[value=github]").click();
        browser.find("#allow").click();
        browser.awaitText("Signed in with GitHub.");
        assertThat(output(show)).isEqualTo("access-1 access-1 access-1 refresh-1\n");

        fill(link, "github", "GH_TOKEN", "third");
        store("GITHUB_TOKEN, GITHUB_OAUTH_ACCESS_TOKEN.");
        provider.reply = "{\"access_token\": \"lasting\"}";
        signIn(link, "acme");
        assertThat(output(show)).isEqualTo("third third third\n");
        assertThat(directory.resolve("state/vaults/a/env")).content().doesNotContain("refresh");
    }

    @Test
    void aPasteWithAnErrorIsExplainedAndCanBeCorrectedInPlace() throws IOException {
        URI link = link(sandbox, "/login");
        for (String line : List.of("PATH=$PATH:./bin", "HOME=/home/me")) {
            fill(link, "env", "content", "A=1\n" + line);
            store("line 2: the sandbox has its own");
        }
        fill(link, "env", "content", "\nA=\"x\nB=\"#f00\"\nC=</textarea>");
        store("line 2: the quote is not closed");
        browser.photograph("login-error-phone", PHONE);
        assertThat(sandbox.vault().envNames()).isEmpty();
        browser.find("[name=content]").sendKeys(Keys.chord(Keys.CONTROL, Keys.HOME), Keys.DOWN, Keys.END, "\"");
        store("Stored A, B, C.");
        assertThat(output("echo \"$A $B $C\"")).isEqualTo("x #f00 </textarea>\n");
    }

    @Test
    void aTokenInTheNamesFieldIsRefusedUnseen() {
        URI link = link(sandbox, "/login");
        for (Map.Entry<String, String> swap : Map.of("ghp_" + "a1B2c3".repeat(6), "gh", "hunter2", "DB_PASSWORD")
                .entrySet()) {
            fill(link, "variable", "name", swap.getKey(), "value", swap.getValue());
            store("The name looks like a secret");
            assertThat(browser.driver.getPageSource()).doesNotContain(swap.getKey());
        }
        assertThat(sandbox.vault().envNames()).isEmpty();
        fill(link, "variable", "name", "ConnectionStrings__DefaultConnection2", "value", "API_KEY_1");
        store("Stored ConnectionStrings");
    }

    @Test
    void noFailureShowsJavasWords() throws IOException {
        URI link = link(sandbox, "/login");
        browser.open(URI.create(link + ")."));
        browser.find("[value=acme]").click();
        var allow = browser.find("#allow");
        provider.close();
        allow.click();
        browser.awaitText("could not reach Acme (the connection failed)");

        Files.createDirectories(directory.resolve("state/vaults/a/env"));
        browser.open(link);
        browser.awaitText("could not read or write the vault");
        assertThat(browser.driver.getPageSource()).doesNotContain("Exception", directory.toString());
        browser.open(URI.create(address + "/login/%2e%2e%2f%00"));
        browser.awaitText("Open your link again");
    }

    @Test
    void behindATlsProxyWithAPathBothGoogleSignInsReachTheSandbox() throws Exception {
        assumeTrue(Files.isExecutable(Path.of("/usr/sbin/haproxy")), "haproxy is not installed");
        int port;
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Files.writeString(directory.resolve("haproxy.cfg"), """
                listen login
                  mode http
                  timeout connect 1m
                  timeout client 1m
                  timeout server 1m
                  bind 127.0.0.1:%d ssl crt site.pem alpn h2,http/1.1
                  http-request deny unless { path_beg /bot/login/ }
                  http-request replace-path /bot(.*) \\1
                  server mikan 127.0.0.1:%d
                """.formatted(port, server.port()));
        Process proxy = new ProcessBuilder("sh", "-ec", """
                        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bot.localhost -keyout site.pem.key -out site.pem
                        exec /usr/sbin/haproxy -db -f haproxy.cfg
                        """)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("haproxy.log").toFile())
                .start();
        try {
            await().atMost(Duration.ofMinutes(1))
                    .ignoreExceptions()
                    .untilAsserted(() -> new Socket(InetAddress.getLoopbackAddress(), port).close());
            address = URI.create("https://bot.localhost:" + port + "/bot");
            fill(link(sandbox, "/login"), "variable", "name", "A", "value", "over tls");
            store("Stored A.");
            assertThat(browser.driver
                            .manage()
                            .getCookieNamed(BrowserSecurity.BROWSER)
                            .isSecure())
                    .isTrue();
            for (String service : List.of("Workspace", "Cloud")) {
                browser.find("[value^=google_" + service.toLowerCase(Locale.ROOT) + "]")
                        .click();
                browser.find("#allow").click();
                browser.awaitText("Signed in with Google " + service);
            }
            browser.photograph("login-google-phone", PHONE);
            browser.find("[value=finish]").click();
            browser.awaitText("All done");
        } finally {
            proxy.destroy();
        }
        assertThat(
                        output(
                                "echo $A; grep -ho refresh-1 ~/.config/gws/credentials.json \"$GOOGLE_APPLICATION_CREDENTIALS\""))
                .isEqualTo("over tls\nrefresh-1\nrefresh-1\n");
    }
}
