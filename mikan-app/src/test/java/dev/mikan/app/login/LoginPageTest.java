package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Egress;
import dev.mikan.MikanException;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.app.wire.WebServer;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.vault.TestVaults;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LoginPageTest {
    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
    private LoopbackProvider provider;
    private LoginPage page;
    private WebServer server;
    private Path state;
    private VaultStore vaults;
    private StoredVault vault;
    private URI link;
    private Visitor visitor;

    @BeforeAll
    void serve() throws IOException {
        provider = new LoopbackProvider();
        page = new LoginPage(() -> URI.create("http://127.0.0.1:" + server.port()), provider.services(), now::get);
        server = new WebServer(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), page, new ErrorHandler());
    }

    @AfterAll
    void stop() {
        server.close();
        provider.close();
    }

    @BeforeEach
    void issueLink(@TempDir Path directory) {
        state = directory;
        vaults = TestVaults.open(state, event -> {});
        vault = vaults.byKey("d1");
        link = page.issue(vault);
        visitor = new Visitor();
        provider.status = 200;
        provider.reply = LoopbackProvider.TOKENS;
    }

    private int store(String name) {
        return visitor.submit(link, "action", "variable", "name", name, "value", "secret-value")
                .statusCode();
    }

    private HttpResponse<String> signIn(String service) {
        return visitor.get(provider.consent(visitor.signIn(link, service)));
    }

    @Test
    void aLinkWritesToItsOwnVaultSurvivesPreviewsAndIsSpentByFinishing() {
        URI other = page.issue(vaults.conversation("D2"));
        assertThat(link.getPath()).matches("/login/[0-9a-f]{48}");
        assertThat(new Visitor().get(URI.create(link + "?action=finish")).statusCode())
                .isEqualTo(200);
        assertThat(store("A")).isEqualTo(303);
        assertThat(visitor.get(link).body()).contains(">d1<", "Stored A.").doesNotContain("secret-value");
        assertThat(visitor.get(other).body()).contains(">d2<", "Nothing yet");

        assertThat(visitor.submit(link, "action", "finish").body()).contains("All done");
        assertThat(visitor.get(link).statusCode()).isEqualTo(404);
        assertThat(store("B")).isEqualTo(404);
        assertThat(vault.envNames()).containsExactly("A");
    }

    @Test
    void aFormWithNoFileMayBeUrlEncodedAsBrowsersSendIt() {
        vault.putFile("蜜 柑", new byte[1]);
        visitor.get(link);

        HttpResponse<String> reply = visitor.send(HttpRequest.newBuilder(link)
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString(
                        "mikan-browser=" + visitor.id() + "&action=delete-file&name=%E8%9C%9C+%E6%9F%91")));

        assertThat(reply.statusCode()).isEqualTo(303);
        assertThat(vault.files()).isEmpty();
    }

    @Test
    void aHeadRequestUsesUpNoSignInAndAStrayQueryOrSlashDoesNoHarm() {
        URI callback = provider.consent(visitor.signIn(link, "acme"));

        assertThat(visitor.send(HttpRequest.newBuilder(callback).HEAD()).statusCode())
                .isEqualTo(200);
        assertThat(visitor.get(callback).statusCode()).isEqualTo(303);
        assertThat(visitor.get(URI.create(link + "/?add=%FF")).body()).contains("Signed in");
    }

    @Test
    void aLinkAndItsSignInEndAfterFifteenMinutes() {
        now.set(now.get().plusSeconds(15 * 60 - 1));
        assertThat(visitor.get(link).body()).contains("1 minute more");
        URI callback = provider.consent(visitor.signIn(link, "acme"));
        now.set(now.get().plusSeconds(1));
        assertThat(store("A")).isEqualTo(404);
        assertThat(visitor.get(callback).statusCode()).isEqualTo(400);
        assertThat(vault.envNames()).isEmpty();
    }

    @Test
    void oneVaultsLinksCannotCrowdOutAnothers() {
        Vault busy = vaults.conversation("D2");
        List<URI> links = IntStream.range(0, 11).mapToObj(i -> page.issue(busy)).toList();
        assertThat(Stream.of(links.getFirst(), links.get(1), link)
                        .map(each -> visitor.get(each).statusCode()))
                .containsExactly(404, 200, 200);
    }

    @Test
    void aVaultTakesOneLargeFormAtATimeAndThatHoldsUpNoOther() throws IOException {
        String[] large = {"action", "file", "name", "large", "upload", "x".repeat(UploadLimiter.SMALL_BYTES)};
        visitor.get(link);
        try (var stalled = new Socket(link.getHost(), link.getPort())) {
            stalled.getOutputStream().write("""
                    POST %s HTTP/1.1\r
                    Host: localhost\r
                    Cookie: %s=%s\r
                    Content-Type: multipart/form-data; boundary=edge\r
                    Content-Length: 1000000\r
                    Expect: 100-continue\r
                    \r
                    """.formatted(link.getPath(), BrowserSecurity.BROWSER, visitor.id())
                    .getBytes(UTF_8));
            // The server asks for the body once it has begun to read it.
            assertThat(stalled.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 100");

            assertThat(visitor.submit(link, large).statusCode()).isEqualTo(429);
            assertThat(vault.files()).isEmpty();
            assertThat(store("SMALL")).isEqualTo(303);
            assertThat(visitor.submit(page.issue(vaults.conversation("D2")), large)
                            .statusCode())
                    .isEqualTo(303);
        }
        await().atMost(Duration.ofMinutes(1))
                .until(() -> visitor.submit(link, large).statusCode() == 303);
    }

    @Test
    void onlyThreeLargeFormsArriveAtOnce() {
        var uploads = new UploadLimiter();

        assertThat(Stream.of("a", "b", "c", "d").map(key -> uploads.enter(vaults.byKey(key))))
                .containsExactly(true, true, true, false);
        uploads.leave(vaults.byKey("a"));
        assertThat(uploads.enter(vaults.byKey("d"))).isTrue();
    }

    @Test
    void everyAnswerIsLockedDownUncachedAndSendsNoReferrer() {
        for (URI address :
                List.of(link, link.resolve("unknown"), link.resolve("oauth/callback"), link.resolve("style.css"))) {
            var headers = visitor.get(address).headers();
            assertThat(headers.firstValue("Content-Security-Policy").orElseThrow())
                    .contains("default-src 'none'", "frame-ancestors 'none'", "form-action 'self'")
                    .doesNotContain("unsafe", "script");
            assertThat(headers.firstValue("Referrer-Policy")).hasValue("no-referrer");
            assertThat(headers.firstValue("Cache-Control")).hasValue("no-store");
        }
    }

    @Test
    void aPostFromElsewhereIsRefusedEvenWithAGoodLink() {
        String[] fields = {"action", "variable", "name", "A", "value", "1"};
        visitor.get(link);
        for (HttpRequest.Builder post : List.of(
                Visitor.form(link, visitor.id(), fields).header("Sec-Fetch-Site", "cross-site"),
                Visitor.form(link, visitor.id(), fields).header("Sec-Fetch-Site", "same-site"),
                Visitor.form(link, visitor.id(), fields).header("Origin", "https://elsewhere.test"),
                Visitor.form(link, Hex.random(16), fields).header("Origin", "null"))) {
            assertThat(visitor.send(post).statusCode()).isEqualTo(403);
        }
        assertThat(new Visitor().send(Visitor.form(link, "", fields)).statusCode())
                .isEqualTo(403);
        assertThat(vault.envNames()).isEmpty();
    }

    @Test
    void namesThatUsersTypedStayText() {
        String markup = "\"><img src=x>";
        vault.putFile(markup, new byte[1], "/" + markup);
        String refusal = visitor.submit(link, "action", "file", "name", "/" + markup, "target", markup, "content", "x")
                .body();
        assertThat(refusal).contains("&lt;img src").doesNotContain("<img src=x");
        assertThat(visitor.get(URI.create(link + "?add=%3Cimg%20src=x")).body()).doesNotContain("<img src=x");
        assertThat(visitor.submit(link, "action", "delete-file", "name", markup).statusCode())
                .isEqualTo(303);
        assertThat(visitor.get(link).body()).contains("Deleted").doesNotContain("<img src=x");
        assertThat(vault.files()).isEmpty();
    }

    @Test
    void unprintableCharactersInANameAreShownEscapedButTheDeleteButtonSendsTheExactName() {
        String name = "a" + Character.toString(0x202e) + "b";
        visitor.submit(link, "action", "file", "name", name, "content", "x");

        String html = visitor.get(link).body();

        assertThat(html).contains("Stored a\\u202eb.", "<code>a\\u202eb</code>", "value=\"" + name + "\"");
        assertThat(html.replace("value=\"" + name + "\"", "")).doesNotContain(name);
    }

    @Test
    void aPurgedConversationsLinkAnswersAsAnExpiredOneAndStoresNothing() {
        var purged = new AtomicBoolean();
        Vault purgeable = purgeable(method -> purged.get());
        // A link for each request, so that none relies on an earlier one to have noticed the purge.
        Iterator<URI> links =
                Stream.generate(() -> page.issue(purgeable)).limit(5).toList().iterator();
        URI callback = provider.consent(visitor.signIn(links.next(), "acme"));
        String expired = visitor.get(link.resolve("unknown")).body();

        purged.set(true);

        assertThat(List.of(
                        visitor.get(links.next()),
                        visitor.send(Visitor.form(links.next(), visitor.id(), "action", "sign-in", "service", "acme")),
                        visitor.send(Visitor.form(links.next(), visitor.id(), "action", "env", "content", "A=1")),
                        visitor.send(Visitor.form(links.next(), visitor.id(), "action", "finish"))))
                .allMatch(reply -> reply.statusCode() == 404 && reply.body().equals(expired));
        assertThat(visitor.get(callback))
                .matches(reply -> reply.statusCode() == 400 && reply.body().contains("cannot be completed"));
        assertThat(state.resolve("vaults")).doesNotExist();
    }

    @Test
    void aPurgeWhileAFormOrASignInIsBeingStoredAnswersAsAnExpiredLinkToo() {
        var purged = new AtomicBoolean();
        Vault purgedAtFirstWrite = purgeable(method -> {
            purged.compareAndSet(false, method.startsWith("put"));
            return purged.get();
        });
        link = page.issue(purgedAtFirstWrite);
        assertThat(store("A")).isEqualTo(404);

        purged.set(false);
        link = page.issue(purgedAtFirstWrite);
        assertThat(signIn("acme"))
                .matches(reply -> reply.statusCode() == 400 && reply.body().contains("cannot be completed"));
        assertThat(state.resolve("vaults")).doesNotExist();
    }

    /** The vault as a link has it: once purged, all but its name and its kind is gone. */
    private Vault purgeable(Predicate<String> isPurgedAt) {
        return (Vault) Proxy.newProxyInstance(
                Vault.class.getClassLoader(), new Class<?>[] {Vault.class}, (self, method, arguments) -> {
                    if (!List.of("name", "isCommon").contains(method.getName()) && isPurgedAt.test(method.getName())) {
                        throw new MikanException(MikanException.Kind.NOT_FOUND, "The conversation was purged.");
                    }
                    return method.invoke(vault, arguments);
                });
    }

    @Test
    void pastedTextIsStoredAsItsOwnerMeantIt() {
        visitor.submit(link, "action", "variable", "name", " ONE ", "value", " 蜜柑\u00a0\r\n");
        visitor.submit(link, "action", "variable", "name", "PEM", "value", "a\r\n b\r\n");
        visitor.submit(link, "action", "env", "content", "export A='1'\r\nB=2");
        visitor.submit(link, "action", "delete-variable", "name", "B");
        visitor.submit(link, "action", "file", "name", ".ssh/id", "content", "a\r\nb");
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("ONE", "蜜柑", "PEM", "a\n b\n", "A", "1"));
        assertThat(state.resolve("vaults/d1/.ssh/id")).hasBinaryContent("a\nb\n".getBytes(UTF_8));
    }

    @ParameterizedTest
    @CsvSource({
        "github, GH_TOKEN", "openai, OPENAI_API_KEY", "anthropic, ANTHROPIC_API_KEY", "gemini, GEMINI_API_KEY",
        "openrouter, OPENROUTER_API_KEY", "cloudflare, CLOUDFLARE_API_TOKEN", "vercel, VERCEL_TOKEN",
                "sentry, SENTRY_AUTH_TOKEN"
    })
    void aPresetStoresItsServicesVariableAndNoEmptyOnes(String preset, String name) {
        assertThat(visitor.get(URI.create(link + "?add=" + preset)).body())
                .contains("type=\"password\" name=\"" + name);
        assertThat(visitor.submit(link, "action", preset).statusCode()).isEqualTo(400);
        visitor.submit(link, "action", preset, name, "token ");
        assertThat(vault.snapshot().variables()).containsEntry(name, "token").doesNotContainValue("");
    }

    /** Makes {@link #link} that of a conversation with this network, in which only github.com is allowed. */
    private Egress useNetwork(String network) {
        PrivateFiles.write(
                state.resolve("settings.json"),
                ("{\"sandbox\": {\"network\": \"" + network + "\", \"egress\": {\"allow\": [\"github.com\"]}}}")
                        .getBytes(UTF_8));
        Egress egress = Sandboxes.builder().stateDirectory(state).openEgress("d1");
        link = page.issue(vault, egress);
        return egress;
    }

    @Test
    void inAFilteredConversationEachPresetBindsItsSecretAloneAndAllowsNothing() {
        Egress egress = useNetwork("filtered");
        for (Preset preset : Preset.ALL) {
            assertThat(visitor.get(URI.create(link + "?add=" + preset.id())).body())
                    .contains("name=\"hosts\" value=\"" + String.join(", ", preset.hosts()), "get a placeholder");
            visitor.submit(link, "action", preset.id(), preset.secretNames().getFirst(), "token", "SENTRY_ORG", "org");
            preset.secretNames().forEach(name -> assertThat(vault.hosts()).containsEntry(name, preset.hosts()));
        }
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("SENTRY_ORG", "org"));
        assertThat(egress.allowed()).containsExactly("github.com");
        assertThat(visitor.get(link).body()).contains("bound to api.openai.com", "banner notice", "/pi-sandbox allow");
    }

    @Test
    void aPresetWhoseHostsAreClearedIsStoredUnboundButNoFormLiftsABinding() {
        useNetwork("filtered");
        visitor.submit(link, "action", "openai", "OPENAI_API_KEY", "open", "hosts", "");
        visitor.submit(link, "action", "variable", "name", "T", "value", "one", "hosts", " a.test,b.test  c.test");
        visitor.submit(link, "action", "variable", "name", "T", "value", "two", "hosts", "");
        visitor.submit(link, "action", "env", "content", "T=three");
        assertThat(visitor.get(link).body()).contains("Stored T. Commands cannot read T.");
        assertThat(visitor.submit(link, "action", "variable", "name", "T", "value", "a\r\nb", "hosts", "a.test")
                        .body())
                .contains("line break", "name=\"hosts\" value=\"a.test\"");

        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("OPENAI_API_KEY", "open"));
        assertThat(vault.hosts()).isEqualTo(Map.of("T", List.of("a.test", "b.test", "c.test")));
        assertThat(vault.snapshot().boundSecrets().getFirst().value()).isEqualTo("three");
    }

    @Test
    void inAFilteredConversationGitHubsSignInBindsAndThePageSaysWhichOthersDoNot() {
        useNetwork("filtered");
        assertThat(visitor.get(link).body()).contains("Bound to github.com, api.github.com", "Commands can read it");
        signIn("github");
        assertThat(vault.hosts())
                .isEqualTo(Map.of("GH_TOKEN", Preset.GITHUB_HOSTS, "GITHUB_OAUTH_ACCESS_TOKEN", Preset.GITHUB_HOSTS));
        assertThat(vault.snapshot().variables()).isEmpty();
    }

    @Test
    void aTokenThatIsBoundUnderOneNameIsNotLeftReadableUnderItsOther() {
        vault.putEnv("GH_TOKEN", "first", List.of("github.com"));
        visitor.submit(link, "action", "github", "GH_TOKEN", "second", "hosts", "");
        signIn("github");
        assertThat(vault.snapshot().variables()).isEmpty();
        assertThat(vault.hosts()).containsOnlyKeys("GH_TOKEN", "GITHUB_TOKEN", "GITHUB_OAUTH_ACCESS_TOKEN");
    }

    @Test
    void withNoFilterNothingBindsUnaskedAndABoundVariableGetsANotice() {
        useNetwork("bridge");
        visitor.submit(link, "action", "openai", "OPENAI_API_KEY", "token");
        signIn("github");
        assertThat(vault.hosts()).isEmpty();
        assertThat(visitor.get(link).body())
                .contains("needs a filtered network")
                .doesNotContain("banner notice");

        visitor.submit(link, "action", "variable", "name", "T", "value", "token", "hosts", "github.com");
        assertThat(visitor.get(link).body()).containsPattern("banner notice.*filtered");
    }

    @Test
    void aRefusalSaysWhyQuotesNoSecretAndLeavesTheLinkGood() {
        assertThat(visitor.submit(link, "action", "variable", "name", "sk-hunter2", "value", "hunter2")
                        .body())
                .contains("not a variable name")
                .doesNotContain("hunter2");
        assertThat(visitor.submit(link, "action", "env", "content", "A=1\nhunter2")
                        .body())
                .contains("line 2")
                .containsOnlyOnce("hunter2")
                .contains("hunter2</textarea>");
        assertThat(visitor.get(link).body()).doesNotContain("hunter2");
        HttpRequest.Builder damaged =
                Visitor.form(link, visitor.id()).POST(HttpRequest.BodyPublishers.ofString("--edge\r\nx"));
        assertThat(visitor.send(damaged).body()).contains("arrived damaged");
        assertThat(store("A")).isEqualTo(303);
        assertThat(vault.envNames()).containsExactly("A");
    }

    @Test
    void aFileMayHaveTenMebibytesAndNoMore() {
        for (int extra : List.of(1, 2 << 20)) {
            HttpResponse<String> refusal =
                    visitor.submit(link, "action", "file", "upload", "x".repeat(Vault.MAX_FILE_BYTES + extra));
            assertThat(refusal.statusCode()).isEqualTo(413);
            assertThat(refusal.body()).contains("limit of 10 MiB");
        }
        visitor.submit(link, "action", "file", "upload", "x".repeat(Vault.MAX_FILE_BYTES));
        visitor.submit(link, "action", "file", "name", "pasted", "content", "x".repeat(1 << 20));
        assertThat(state.resolve("vaults/d1/chosen.bin")).hasSize(Vault.MAX_FILE_BYTES);
        assertThat(state.resolve("vaults/d1/pasted")).hasSize((1 << 20) + 1);
    }

    @ParameterizedTest
    @ValueSource(strings = {LoopbackProvider.TOKENS, "access_token=access-1&scope=repo%2Cgist&token_type=bearer"})
    void gitHubsTokenGoesIntoBothItsVariables(String reply) {
        provider.reply = reply;
        assertThat(signIn("github").headers().firstValue("Location")).hasValue(link.getPath());
        assertThat(vault.snapshot().variables())
                .isEqualTo(Map.of("GH_TOKEN", "access-1", "GITHUB_OAUTH_ACCESS_TOKEN", "access-1"));
    }

    @ParameterizedTest
    @CsvSource({"google_workspace_cli, gws.json, auth/drive", "google_cloud_sdk, gcloud-adc.json, auth/cloud-platform"})
    void googleIsAskedForOfflineAccessAndItsRefreshTokenBecomesAFile(String service, String file, String scope) {
        Map<String, String> request =
                LoopbackProvider.decode(visitor.signIn(link, service).getRawQuery());
        assertThat(request)
                .containsEntry("access_type", "offline")
                .containsEntry("prompt", "consent")
                .containsEntry("response_type", "code");
        assertThat(request.get("scope")).contains(scope);
        signIn(service);
        assertThat(state.resolve("vaults/d1/" + file))
                .hasContent("{\"type\":\"authorized_user\",\"client_id\":\"the-client\",\"client_secret\":\""
                        + LoopbackProvider.CLIENT_SECRET + "\",\"refresh_token\":\"refresh-1\"}");
        assertThat(vault.snapshot().variables().containsKey("GOOGLE_APPLICATION_CREDENTIALS"))
                .isEqualTo(file.equals("gcloud-adc.json"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            github           | 200 | {"error": "incorrect_client_credentials"}                        | check the OAuth client
            github           | 200 | error=bad_verification_code&error_description=It+expired.        | It expired.
            google_cloud_sdk | 400 | {"error": "redirect_uri_mismatch"}                               | /login/oauth/callback
            google_cloud_sdk | 200 | {"access_token": "access-1"}                                     | no refresh token
            acme             | 401 | {"error": "x", "error_description": "the client's/secret+1 <b>"} | *** &lt;b&gt;
            acme             | 502 | <html>Bad gateway</html>                                         | answered 502
            """)
    void aProvidersRefusalIsExplainedAndStoresNothing(String service, int status, String reply, String explanation) {
        provider.status = status;
        provider.reply = reply;
        assertThat(signIn(service).body()).contains(explanation, "nothing was stored");
        assertThat(state.resolve("vaults")).doesNotExist();
    }

    @Test
    void aUserWhoDeclinesCanTryAgain() {
        String callback = provider.consent(visitor.signIn(link, "acme")).toString();
        assertThat(visitor.get(URI.create(callback.replaceFirst("code=\\w+", "error=access_denied")))
                        .body())
                .contains("allow the access");
        signIn("acme");
        assertThat(vault.snapshot().variables())
                .isEqualTo(Map.of("ACME_TOKEN", "access-1", "ACME_REFRESH", "refresh-1"));
    }

    @Test
    void aSignInCompletesOnceWithItsStateAndOnlyInTheBrowserThatBeganIt() {
        URI callback = provider.consent(visitor.signIn(link, "acme"));
        var another = new Visitor();
        another.get(link);
        assertThat(another.get(callback).statusCode()).isEqualTo(400);
        assertThat(visitor.get(URI.create(callback + "0")).statusCode()).isEqualTo(400);
        assertThat(vault.envNames()).isEmpty();
        assertThat(visitor.get(callback).statusCode()).isEqualTo(303);
        vault.removeEnv("ACME_TOKEN");
        assertThat(visitor.get(callback).statusCode()).isEqualTo(303);
        assertThat(vault.envNames()).doesNotContain("ACME_TOKEN");
        assertThat(another.get(callback).body()).contains("cannot be completed");
    }
}
