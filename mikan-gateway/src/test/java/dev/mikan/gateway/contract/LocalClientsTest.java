package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.testing.Program;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import tools.jackson.databind.node.ObjectNode;

/**
 * This machine's own programs, in {@code local}, with no option for a proxy or a certificate. Each talks to a host whose
 * TLS the gateway ends, which must get the secret, and to one whose TLS it passes through, which must not.
 */
class LocalClientsTest extends NetworkFixture {
    private static final String JAVA_HOME = System.getProperty("java.home");

    @Override
    protected String mode() {
        GuestTools.requireProgram("bwrap");
        return "local";
    }

    @Override
    protected Map<String, String> environment() {
        return LocalNetworkTest.ENVIRONMENT;
    }

    @Override
    protected void configure(ObjectNode settings) {
        settings.putObject("local").putArray("readOnlyPaths").add(JAVA_HOME);
    }

    @Case
    void curlFetches() {
        assertFetches("curl", "curl -sS -H \"Authorization: Bearer $TOKEN\" $URL");
    }

    @Case
    void aTerminalKeepsItsNetworkAndItsSecretWhenTheMachineHasSlept() throws IOException {
        var slept = new AtomicLong();
        try (Installation own = newInstallation();
                Sandboxes sandboxes = Sandboxes.builder()
                        .mode(mode())
                        .environment(environment())
                        .workspace(own.workspace)
                        .stateDirectory(own.state)
                        .clock(() -> Instant.now().plusSeconds(slept.get()))
                        .open()) {
            Sandbox sandbox = sandboxes.conversation(unique());
            sandbox.vault().putEnv("TOKEN", secret, List.of(hosts.api.name));
            String path = WebServer.newPath();
            Terminal terminal = sandbox.terminals()
                    .openAttached(TerminalOptions.of("read -r _; " + CURL + BEARER + hosts.api.url(path)))
                    .terminal();
            slept.set(3600);
            assertThat(sandboxes.prune()).isEmpty();
            terminal.write("\r");
            assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Exited(0));
            assertThat(hosts.api.onlyRequest(path).authorization()).isEqualTo("Bearer " + secret);
        }
    }

    @Case
    void wgetFetches() {
        assertFetches("wget", "wget -nv -O - --header \"Authorization: Bearer $TOKEN\" $URL");
    }

    @Case
    void pythonFetchesWithUrllib() {
        assertFetches("python3", """
                python3 -c 'import os, urllib.request as web
                request = web.Request(os.environ["URL"], headers={"Authorization": "Bearer " + os.environ["TOKEN"]})
                print(web.urlopen(request).read().decode())'""");
    }

    @Case
    void pythonFetchesWithRequests() {
        assumeTrue(Files.exists(Path.of("/usr/lib/python3/dist-packages/requests")), "requests is not installed");
        assertFetches("python3", """
                python3 -c 'import os, requests
                print(requests.get(os.environ["URL"], headers={"Authorization": "Bearer " + os.environ["TOKEN"]}).text)'""");
    }

    @Case
    void nodeFetches() {
        assertFetches("node", """
                node -e 'fetch(process.env.URL, {headers: {authorization: "Bearer " + process.env.TOKEN}})
                    .then(response => response.text()).then(console.log)'""");
    }

    @Case
    void javaFetchesWithHttpClient() {
        assertFetches("sh", """
                cat >Fetch.java <<'END'
                import java.net.URI;
                import java.net.http.*;
                class Fetch {
                    public static void main(String[] arguments) throws Exception {
                        var request = HttpRequest.newBuilder(URI.create(System.getenv("URL")))
                                .header("Authorization", "Bearer " + System.getenv("TOKEN"));
                        System.out.println(HttpClient.newHttpClient()
                                .send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
                    }
                }
                END
                """ + Command.quote(JAVA_HOME + "/bin/java") + " -XX:TieredStopAtLevel=1 Fetch.java");
    }

    @Case
    void ghCallsTheApi() {
        GuestTools.requireProgram("gh");
        for (WebServer server : hosts.endedAndPassed()) {
            server.serve(
                    "/api/v3/user",
                    exchange -> exchange.reply(
                            200,
                            Map.of("content-type", "application/json"),
                            "{\"login\": \"tester\"}".getBytes(UTF_8)));

            assertThat(client(server, "", "GH_HOST=$HOST GH_ENTERPRISE_TOKEN=$TOKEN gh api user --jq .login"))
                    .isEqualTo("tester");

            assertThat(server.onlyRequest("/api/v3/user").authorization()).isEqualTo("token " + tokenAt(server));
        }
    }

    @Case
    void gitClonesAndPushes() throws IOException {
        for (WebServer server : hosts.endedAndPassed()) {
            var git = new GitServer(newDirectory(), basic(tokenAt(server)));
            String path = server.serve(git);

            assertThat(client(server, path, GitServer.cloneAndPushScript(server, path)))
                    .isEqualTo("welcome\n" + git.head());
        }
    }

    @Case
    void pipInstallsFromAPrivateIndex() throws IOException {
        GuestTools.requireProgram("pip3");
        String file = "greeter-1-py3-none-any.whl";
        byte[] wheel = zip(Map.of(
                "greeter.py", "print('greetings')",
                "greeter-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeter\nVersion: 1\n",
                "greeter-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "greeter-1.dist-info/RECORD", ""));
        byte[] index = ("<!DOCTYPE html><a href=\"" + file + "\">" + file + "</a>").getBytes(UTF_8);
        for (WebServer server : hosts.endedAndPassed()) {
            String path = server.serve(exchange -> {
                boolean isWheel = exchange.target().endsWith(file);
                exchange.reply(
                        200,
                        Map.of("content-type", isWheel ? "application/zip" : "text/html"),
                        isWheel ? wheel : index);
            });

            assertThat(client(server, path, """
                            pip3 install -q --target . --index-url "https://user:$TOKEN@${URL#https://}" greeter
                            python3 -m greeter""")).isEqualTo("greetings");

            assertAllCarry(server, path, basic(tokenAt(server)), file);
        }
    }

    @Case
    void npmInstallsFromAPrivateRegistry() throws IOException {
        GuestTools.requireProgram("npm");
        Path source = Files.createDirectory(newDirectory().resolve("package"));
        Files.writeString(source.resolve("package.json"), "{\"name\": \"greeter\", \"version\": \"1.0.0\"}");
        Files.writeString(source.resolve("index.js"), "console.log('greetings')");
        Program.run(List.of("tar", "-C", source.getParent().toString(), "-czf", source + ".tgz", "package"), Map.of())
                .orThrow();
        byte[] archive = Files.readAllBytes(Path.of(source + ".tgz"));
        for (WebServer server : hosts.endedAndPassed()) {
            String path = WebServer.newPath();
            byte[] versions = """
                    {"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
                        {"name": "greeter", "version": "1.0.0", "dist": {"tarball": "%s/greeter.tgz"}}}}
                    """.formatted(server.url(path)).getBytes(UTF_8);
            server.serve(path, exchange -> {
                switch (exchange.target().substring(path.length())) {
                    case "/greeter" -> exchange.reply(200, Map.of("content-type", "application/json"), versions);
                    case "/greeter.tgz" -> exchange.reply(200, Map.of(), archive);
                    default -> exchange.reply(404, Map.of(), new byte[0]);
                }
            });

            assertThat(client(server, path, """
                            echo {} >package.json
                            printf 'registry=%s/\\n%s/:_authToken=${TOKEN}\\n' $URL ${URL#https:} >.npmrc
                            npm install greeter >&2
                            node -e 'require("greeter")'""")).isEqualTo("greetings");

            assertAllCarry(server, path + "/greeter", "Bearer " + tokenAt(server), ".tgz");
        }
    }

    private void assertFetches(String program, String script) {
        GuestTools.requireProgram(program);
        for (WebServer server : hosts.endedAndPassed()) {
            String path = WebServer.newPath();
            assertThat(client(server, path, script)).isEqualTo(server.name);
            assertThat(server.onlyRequest(path).authorization()).isEqualTo("Bearer " + tokenAt(server));
        }
    }

    private static void assertAllCarry(WebServer server, String path, String authorization, String download) {
        assertThat(server.requests(path))
                .anyMatch(request -> request.target().endsWith(download))
                .map(Exchange::authorization)
                .containsOnly(authorization);
    }

    /** Runs in an empty directory, with $HOST and $URL, and without the tools that the other suites bring. */
    private String client(WebServer server, String path, String script) {
        Result result = shared.run(Command.of("set -e; cd \"$(mktemp -d)\"\n" + script)
                .withEnv(Map.of("HOST", server.name, "URL", server.url(path)))
                .withTimeout(TIMEOUT));
        assertThat(result.succeeded())
                .as("%s: %s%s%s", server, result.stdout(), result.stderr(), result.notices())
                .isTrue();
        return result.stdout().strip();
    }

    private static byte[] zip(Map<String, String> files) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var zip = new ZipOutputStream(bytes)) {
            for (Map.Entry<String, String> file : files.entrySet()) {
                zip.putNextEntry(new ZipEntry(file.getKey()));
                zip.write(file.getValue().getBytes(UTF_8));
            }
        }
        return bytes.toByteArray();
    }
}
