package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.app.login.Chromium;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Previews of real servers, in {@code local} sandboxes that each have a network of their own. */
class LocalPreviewTest {
    private static final Path VITE = Rigs.project().resolve("mikan-app/src/test/vite-app");
    private static final String FILE_SERVER = "python3 -m http.server --bind 127.0.0.1 3000";

    /** Only the machine's own programs, which are all that a sandbox sees. */
    private static final String PATH = "/usr/local/bin:/usr/bin:/bin";

    @TempDir
    Path directory;

    @BeforeEach
    void filterTheNetwork() {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "needs bubblewrap");
        PrivateFiles.write(
                directory.resolve("state/settings.json"), """
                {"sandbox": {"network": "filtered", "local": {"readOnlyPaths": ["%s"]}}}
                """.formatted(VITE).getBytes(UTF_8));
    }

    @Test
    void twoConversationsUsePort3000AndEachGetsItsOwnPageUntilItsSandboxStops() throws IOException {
        try (var server = serve()) {
            URI one = publish(server, "one", "echo page one >index.html; " + FILE_SERVER);
            URI two = publish(server, "two", "echo page two >index.html; " + FILE_SERVER);

            assertThat(awaitPage(one)).endsWith("page one\n");
            assertThat(awaitPage(two)).endsWith("page two\n");

            server.api.post(Api.conversation("one") + "/stop", "").is(200);

            assertThat(RawHttp.fetch(one, "/")).contains("Nothing is listening");
            assertThat(server.api.get(Api.conversation("one")).field("state")).isNotEqualTo("running");
            assertThat(RawHttp.fetch(two, "/")).endsWith("page two\n");
        }
    }

    @Test
    void chromiumSeesViteReloadAModuleAfterAnEdit() throws IOException {
        assumeTrue(
                Files.isDirectory(VITE.resolve("node_modules")),
                "needs npm ci in " + VITE + ", which scripts/test runs");
        String chat = Api.conversation("vite");
        try (var server = serve()) {
            Api api = server.api;
            api.put(chat + "/files?path=index.html", """
                    <!doctype html><h1></h1><form method="post" action="/form"><button>Send</button></form>
                    <script type="module" src="/main.js"></script>""").is(204);
            api.put(chat + "/files?path=main.js", """
                    document.querySelector('h1').textContent = 'First version';
                    import.meta.hot.accept();
                    import.meta.hot.on('welcome', () => document.body.append('Connected'));
                    import.meta.hot.send('hello');""").is(204);
            // It changes nothing of how Vite checks Host and Origin.
            api.put(chat + "/files?path=vite.config.mjs", """
                    export default {plugins: [{name: 'test', configureServer(server) {
                      server.ws.on('hello', (data, client) => client.send('welcome'));
                      server.middlewares.use('/form', (request, response) =>
                        response.end(`Posted from ${request.headers.origin} to ${request.headers.host}`));
                    }}]};""").is(204);
            URI link =
                    publish(server, "vite", "node " + VITE.resolve("node_modules/vite/bin/vite.js") + " --port 3000");

            try (var browser = new Chromium(directory.resolve("profile"))) {
                awaitPage(link);
                browser.open(link);
                browser.awaitText("First version");
                browser.awaitText("Connected");
                browser.run("window.sameDocument = true");

                api.post(chat + "/edit", Map.of("path", "main.js", "oldText", "First", "newText", "Second"))
                        .is(200);

                browser.awaitText("Second version");
                assertThat(browser.run("return window.sameDocument")).isEqualTo(true);
                browser.find("button").click();
                browser.awaitText("Posted from http://localhost:3000 to localhost:3000");
            }
        }
    }

    @Test
    void theConsoleServesItsOwnLinksAndMcpServesThemAfterARestart() throws IOException {
        MikanProcess mikan = MikanProcess.in(directory).env("PATH", PATH);
        URI link;
        try (var console = mikan.start("--sandbox=local", "workspace")) {
            console.send("echo my page >index.html; " + FILE_SERVER + " >/dev/null 2>&1 &\n/pi-sandbox preview 3000\n");
            link = URI.create(
                    console.awaitOutput("http://\\w+\\.localhost:\\d+/").group());

            assertThat(awaitPage(link)).endsWith("my page\n");
        }
        try (var mcp = mikan.start("mcp", "--sandbox=local", "workspace")) {
            eventually(() -> {
                try {
                    return RawHttp.fetch(link, "/").contains("Nothing is listening");
                } catch (ConnectException notYet) {
                    return false;
                }
            });
            assertThat(mcp.stdout()).isEmpty();
        }
    }

    private TestServer serve() {
        return new TestServer(
                directory,
                builder -> builder.mode("local")
                        .environment(Map.of(
                                "PATH", PATH, "HOME", directory.resolve("home").toString())));
    }

    /** Starts a server on port 3000 and makes its link, as an agent would: with the conversation's own token. */
    private static URI publish(TestServer server, String id, String command) {
        String chat = Api.conversation(id);
        Api agent = server.api.as(server.api.post(chat + "/tokens", "").field("token"));
        agent.post(chat + "/jobs", Map.of("command", command)).is(201);
        return URI.create(
                agent.post(chat + "/previews", Map.of("port", 3000)).is(201).field("url"));
    }

    private static String awaitPage(URI link) throws IOException {
        eventually(() -> !RawHttp.fetch(link, "/").contains("Nothing is listening"));
        return RawHttp.fetch(link, "/");
    }
}
