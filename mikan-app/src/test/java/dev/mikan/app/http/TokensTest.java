package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.app.audit.TokensChanged;
import dev.mikan.app.http.Api.Reply;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.http.TestServer.Sleeper;
import dev.mikan.app.wire.WebServer;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TokensTest extends OnHost {
    @Test
    void everyRouteButHealthNeedsATokenAndSoDoesAnUnknownPath() {
        for (Route route : server.server.routes()) {
            if (route.path().equals("/health")) {
                call(server.anonymous, route, chat).is(200);
            } else {
                call(server.anonymous, route, chat).problem(401, "unauthorized");
                call(api.as(TestServer.TOKEN.toUpperCase(Locale.ROOT)), route, chat)
                        .problem(401, "unauthorized");
            }
        }
        assertThat(server.anonymous.get("/nowhere").is(401).header("WWW-Authenticate"))
                .startsWith("Bearer");
    }

    @Test
    void theLoginPagesAreOpenAndLeadNowhereElse() {
        assertThat(server.anonymous
                        .open("GET", "/login/page", "", BodyHandlers.ofString())
                        .join()
                        .body())
                .isEqualTo("open");
        assertThat(server.anonymous
                        .open("GET", "/login/page).", "", BodyHandlers.ofString())
                        .join()
                        .body())
                .isEqualTo("open");
        server.anonymous.get("/login/../metrics").problem(401, "unauthorized");
    }

    @Test
    void aPublicRouteGivesAnAnonymousCallerNoSandbox() throws IOException {
        Route careless = Route.of(
                "GET C/public",
                Access.ANYONE,
                exchange -> exchange.reply(200, exchange.sandbox().vault().envNames()));
        var dispatcher = new Dispatcher(
                server.sandboxes,
                List.of(careless),
                new TokenAuthenticator(server.state, Optional.of("x")),
                new RequestLimiter(),
                new Metrics(),
                (request, response, callback) -> false);

        try (var web = new WebServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), dispatcher, Dispatcher::handleError)) {
            var anonymous = new Api(URI.create("http://127.0.0.1:" + web.port()), Map.of());

            assertThat(anonymous
                            .open("GET", chat + "/public", "", BodyHandlers.ofString())
                            .join()
                            .statusCode())
                    .isEqualTo(403);
        }
    }

    @Test
    void issuingSurvivesAPurgeThatDeletesTheDirectoryUnderIt(@TempDir Path state) throws IOException {
        var tokens = new ConversationTokens(state);
        var conversation = new ConversationId("D1");
        Path directory = state.resolve("tokens").resolve(Hex.sha256("D1").substring(0, 32));
        var issued = new ArrayList<Event>();

        for (int round = 0; round < 100; round++) {
            var token = CompletableFuture.supplyAsync(() -> tokens.issue(conversation, issued::add));
            while (!Files.exists(directory) && !token.isDone()) {
                Thread.onSpinWait();
            }
            Files.move(directory, state.resolve("purged-" + round));
            assertThat(token.join()).startsWith("mikan_");
            PrivateFiles.delete(directory);
        }
        assertThat(issued).hasSize(100);
    }

    @Test
    void aRevocationIsAuditedWhenAPurgeHasAlreadyDeletedTheDirectory(@TempDir Path state) {
        var audited = new ArrayList<Event>();

        new ConversationTokens(state).revokeAll(new ConversationId("D1"), audited::add);

        assertThat(audited).containsExactly(new TokensChanged(new ConversationId("D1"), "revoke"));
    }

    @Test
    void aConversationTokenReachesItsOwnWorkAndNothingElse() {
        Api scoped = api.as(issue("D1"));

        assertThat(scoped.run(Api.conversation("D1"), "echo mine")).isEqualTo("mine\n");
        var reached = new TreeSet<String>();
        for (Route route : server.server.routes()) {
            if (route.access() != Access.ANYONE) {
                call(scoped, route, Api.conversation("d1")).problem(403, "forbidden");
                if (call(scoped, route, Api.conversation("D1")).status() != 403) {
                    reached.add(route.method() + " " + route.path().replace("/v1/conversations/{id}", "C"));
                }
            }
        }
        assertThat(reached)
                .containsExactlyInAnyOrder(
                        "GET C",
                        "GET C/egress",
                        "POST C/start",
                        "POST C/exec",
                        "PUT C/limits",
                        "POST C/mcp",
                        "GET C/files",
                        "PUT C/files",
                        "DELETE C/files",
                        "POST C/edit",
                        "PUT C/dir",
                        "GET C/stat",
                        "POST C/rename",
                        "GET C/watch",
                        "POST C/jobs/{job}/signal",
                        "GET C/dir",
                        "POST C/jobs",
                        "GET C/jobs",
                        "GET C/jobs/{job}",
                        "DELETE C/jobs/{job}",
                        "GET C/jobs/{job}/output",
                        "POST C/terminals",
                        "GET C/terminals",
                        "DELETE C/terminals/{terminal}",
                        "POST C/terminals/{terminal}/input",
                        "PUT C/terminals/{terminal}/size",
                        "GET C/terminals/{terminal}/screen",
                        "GET C/terminals/{terminal}/stream",
                        "POST C/snapshots",
                        "GET C/snapshots",
                        "POST C/snapshots/{snapshot}/restore",
                        "DELETE C/snapshots/{snapshot}",
                        "POST C/previews",
                        "GET C/previews",
                        "DELETE C/previews/{preview}");
    }

    @Test
    void aTokenWithAnotherSecretOrAnotherConversationInItIsWrong() {
        String token = issue("one");
        String other = issue("two");

        api.as(token.substring(0, token.length() - 48) + "0".repeat(48))
                .get(Api.conversation("one"))
                .problem(401, "unauthorized");
        api.as(other.substring(0, 38) + token.substring(38))
                .get(Api.conversation("two"))
                .problem(401, "unauthorized");
    }

    @Test
    void revokingEndsAConversationsTokensAndTheirCommandsAndNoOthers() throws IOException {
        Api first = api.as(issue("revoked"));
        Api second = api.as(issue("revoked"));
        Api neighbour = api.as(issue("neighbour"));
        String revoked = Api.conversation("revoked");
        var sleeper = Sleeper.in(directory);
        var running = first.later("POST", revoked + "/exec", Map.of("command", sleeper.command()));
        ProcessHandle process = sleeper.process();

        api.delete(revoked + "/tokens").is(204);

        first.get(revoked).problem(401, "unauthorized");
        second.post(revoked + "/mcp", Map.of("jsonrpc", "2.0", "id", 1, "method", "ping"))
                .problem(401, "unauthorized");
        neighbour.get(Api.conversation("neighbour")).is(200);
        assertThat(running.join().field("outcome")).isEqualTo("cancelled");
        eventually(() -> !process.isAlive());
    }

    @Test
    void aRevocationInAnotherServerCancelsACommandInThisOne() throws IOException {
        String elsewhere = Api.conversation("elsewhere");
        var sleeper = Sleeper.in(directory);
        var running =
                api.as(issue("elsewhere")).later("POST", elsewhere + "/exec", Map.of("command", sleeper.command()));
        ProcessHandle process = sleeper.process();

        try (var other = new TestServer(directory)) {
            other.api.delete(elsewhere + "/tokens").is(204);
        }

        assertThat(running.join().field("outcome")).isEqualTo("cancelled");
        eventually(() -> !process.isAlive());
    }

    @ParameterizedTest
    @CsvSource({"POST, /exec", "PUT, /files?path=late"})
    void aRequestThatWasHeldOpenAcrossARevocationDoesNothing(String method, String route) throws IOException {
        String held = Api.conversation("held");
        String body = "{\"command\": \"touch late\"}";
        Api holder = api.as(issue("held"));
        eventually(() -> inFlight() == 0);
        try (Socket client = holder.raw(method, held + route, body.length(), "")) {
            eventually(() -> inFlight() == 1);
            api.delete(held + "/tokens").is(204);
            client.getOutputStream().write(body.getBytes(ISO_8859_1));

            assertThat(client.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 401");
        }
        assertThat(server.workspace.resolve("late")).doesNotExist();
    }

    @Test
    void aTokenIsStoredOnlyAsAHashAndHoldsInAnotherServer() throws IOException {
        String token = issue("stored");

        try (Stream<Path> files = Files.walk(server.state)) {
            // Closing the file of locks would release this JVM's locks.
            for (Path file : files.filter(Files::isRegularFile)
                    .filter(path -> !path.endsWith("locks"))
                    .toList()) {
                assertThat(file + Files.readString(file, ISO_8859_1))
                        .doesNotContain(token.substring(token.length() - 48));
            }
        }
        assertThat(new TokenAuthenticator(server.state, Optional.of("x"))
                        .identify("bearer " + token)
                        .mayReach(new ConversationId("stored")))
                .isTrue();
    }

    @Test
    void serversThatStartTogetherAgreeOnOnePrivateOperatorToken(@TempDir Path state) throws IOException {
        List<TokenAuthenticator> all = IntStream.range(0, 4)
                .mapToObj(i -> CompletableFuture.supplyAsync(
                        () -> new TokenAuthenticator(state, Optional.empty()), Thread::startVirtualThread))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();

        Path file = state.resolve("api-token");
        String token = Files.readString(file).strip();
        assertThat(all).allMatch(tokens -> tokens.identify("Bearer " + token).isOperator());
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
    }

    @Test
    void anEmptyTokenFileIsRefusedRatherThanTakenAsAToken(@TempDir Path state) throws IOException {
        Files.writeString(state.resolve("api-token"), "\n");

        assertThatThrownBy(() -> new TokenAuthenticator(state, Optional.empty()))
                .hasMessageContaining("api-token must hold one word");
    }

    private String issue(String id) {
        return api.post(Api.conversation(id) + "/tokens", "").is(201).field("token");
    }

    private static Reply call(Api client, Route route, String conversation) {
        return client.send(
                route.method(),
                route.path().replace("/v1/conversations/{id}", conversation).replaceAll("\\{\\w+}", "x"),
                "");
    }
}
