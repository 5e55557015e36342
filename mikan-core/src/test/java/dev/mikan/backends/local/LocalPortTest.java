package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ChatMessage;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.Ports;
import dev.mikan.Preview;
import dev.mikan.PreviewTarget;
import dev.mikan.Previews;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.contract.GuestServer;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** How ports and previews meet a sandbox's life and limits. */
@Execution(ExecutionMode.CONCURRENT)
class LocalPortTest extends LocalFixture {
    private static final Duration HOUR = Duration.ofHours(1);

    @BeforeEach
    void giveEachSandboxItsOwnNetwork() {
        settings("\"network\": \"none\"");
    }

    @Override
    Sandboxes.Builder builder() {
        return super.builder().previewLinks(secret -> URI.create("http://" + secret + ".localhost/"));
    }

    private static String secret(Preview preview) {
        return preview.url().orElseThrow().getHost().replace(".localhost", "");
    }

    private static void assertEchoes(PortConnection connection) throws IOException {
        connection.output().write('x');
        assertThat(connection.input().read()).isEqualTo('x');
    }

    private static void assertRefused(Kind kind, String words, Runnable action) {
        assertThatThrownBy(action::run)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContaining(words);
    }

    /** A server that is no job, and so does not keep its sandbox running. */
    private static int listenInBackground(Sandbox sandbox) {
        output(sandbox, """
                perl -MIO::Socket::INET -e '
                    my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 512, ReuseAddr => 1);
                    fork and exit; close STDOUT; close STDERR;
                    while (my $client = $server->accept) { push @all, $client; syswrite $client, "x" }'""");
        return 3000;
    }

    @Test
    void trafficCountsAsUseAndASilentConnectionIsCutByTheIdleStop() throws IOException {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        Preview preview = sandbox.previews().create(listenInBackground(sandbox), Duration.ofDays(30));
        PreviewTarget target = sandboxes.findPreview(secret(preview)).orElseThrow();
        PortConnection connection = target.connect();
        assertThat(connection.input().read()).isEqualTo('x');
        skew.set(HOUR);
        eventually(() -> {
            connection.output().write(1);
            return sandbox.status()
                    .lastUse()
                    .orElseThrow()
                    .isAfter(Instant.now().plusSeconds(60));
        });
        assertThat(sandboxes.prune()).isEmpty();

        eventually(() -> {
            skew.updateAndGet(now -> now.plus(HOUR));
            return !sandboxes.prune().isEmpty();
        });
        assertThatThrownBy(connection.input()::read).isInstanceOf(IOException.class);
        assertRefused(Kind.NOT_FOUND, "is stopped", target::connect);
        assertThat(sandbox.status().state()).isEqualTo(SandboxStatus.State.STOPPED);

        listenInBackground(sandbox);
        assertThat(target.connect().input().read()).isEqualTo('x');
    }

    @Test
    void pastTheLimitOfConnectionsTheRefusalIsBusyAndANeighbourGoesOn() throws IOException {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        int port = listenInBackground(sandbox);
        List<PortConnection> all = IntStream.range(0, Ports.MAX_CONNECTIONS)
                .mapToObj(unused -> sandbox.ports().connect(port))
                .toList();
        assertRefused(Kind.BUSY, "256 connections", () -> sandbox.ports().connect(port));
        Sandbox other = sandboxes.conversation("b");
        assertRefused(Kind.NOT_FOUND, "Nothing listens", () -> other.ports().connect(port));
        assertThat(other.ports().connect(listenInBackground(other)).input().read())
                .isEqualTo('x');

        all.getFirst().reset();
        Awaitility.await()
                .ignoreException(MikanException.class)
                .until(() -> sandbox.ports().connect(port).input().read() == 'x');
    }

    @Test
    void anAnswerThatComesBeforeTheServerHasReadAllIsDelivered() throws IOException {
        Sandbox sandbox = open().conversation("a");
        PortConnection connection = sandbox.ports()
                .connect(GuestServer.running(sandbox, "head -c 1 >/dev/null; echo too large")
                        .port());
        assertThatThrownBy(() -> {
                    while (true) {
                        connection.output().write(new byte[100_000]);
                    }
                })
                .isInstanceOf(IOException.class);
        assertThat(connection.input().readNBytes(10)).asString(UTF_8).isEqualTo("too large\n");
    }

    @Test
    void theSandboxOfAnotherMikanIsReachedAlsoAfterItsRestart() throws IOException {
        Sandbox owner = open().conversation("a");
        Ports ports = open().conversation("a").ports();
        try (PortConnection first = ports.connect(listenInBackground(owner))) {
            assertThat(first.input().read()).isEqualTo('x');
        }
        owner.run("kill -9 -1; sleep 300");
        try (PortConnection second =
                ports.connect(GuestServer.running(owner, "cat").port())) {
            assertEchoes(second);
        }
    }

    @Test
    void aPreviewIsStoredHashedAndEndsWhenDeletedExpiredOrPurged() throws IOException {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        int port = GuestServer.running(sandbox, "cat").port();
        Preview deleted = sandbox.previews().create(port, HOUR);
        Preview expired = sandbox.previews().create(port, Duration.ofMinutes(5));
        Preview purged = sandbox.previews().create(port, HOUR);
        assertThat(open().conversation("a").previews().list())
                .extracting(Preview::id)
                .containsExactly(deleted.id(), expired.id(), purged.id());
        assertThat(sandbox.previews().list()).allMatch(preview -> preview.url().isEmpty());
        assertThat(sandboxes.conversation("b").previews().list()).isEmpty();
        assertRefused(
                Kind.NOT_FOUND,
                "no preview",
                () -> sandboxes.conversation("b").previews().delete(deleted.id()));
        try (Stream<Path> own = Files.walk(state.resolve("conversations"));
                Stream<Path> index = Files.walk(state.resolve("previews"))) {
            for (Path file :
                    Stream.concat(own, index).filter(Files::isRegularFile).toList()) {
                assertThat(file + new String(Files.readAllBytes(file), UTF_8) + purged)
                        .doesNotContain(secret(purged));
            }
        }

        assertEnds(sandboxes, deleted, () -> open().conversation("a").previews().delete(deleted.id()));
        assertEnds(sandboxes, expired, () -> skew.set(Duration.ofMinutes(6)));
        assertEnds(sandboxes, purged, sandbox::purge);
        assertThat(state.resolve("previews")).isEmptyDirectory();
        assertThat(sandboxes.findPreview("../format")).isEmpty();
    }

    private static void assertEnds(Sandboxes sandboxes, Preview preview, Runnable end) throws IOException {
        PreviewTarget target = sandboxes.findPreview(secret(preview)).orElseThrow();
        PortConnection connection = target.connect();
        assertEchoes(connection);
        end.run();
        assertThat(sandboxes.findPreview(secret(preview))).isEmpty();
        assertRefused(Kind.NOT_FOUND, "has ended", target::connect);
        assertThatThrownBy(connection.input()::read).isInstanceOf(IOException.class);
    }

    @Test
    void onTheHostsNetworkOnlyTheOperatorsPreviewsAreMadeOrServed() throws IOException {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        String reply = sandbox.chat(new ChatMessage("/pi-sandbox preview 3000", false, true))
                .orElseThrow();
        assertThat(reply).matches("(?s)http://[0-9a-f]{32}\\.localhost/\n.*port 3000.*");
        assertThat(sandbox.chat(new ChatMessage("/pi-sandbox preview web", false, true))
                        .orElseThrow())
                .contains("Name one port");

        settings("\"network\": \"bridge\"");
        int port = GuestServer.running(sandbox, "cat").port();
        assertRefused(Kind.DENIED, "only the operator", () -> sandbox.previews().create(port, HOUR));
        assertThat(sandbox.chat(new ChatMessage("/pi-sandbox preview " + port, false, true))
                        .orElseThrow())
                .contains("only the operator");
        assertRefused(
                Kind.DENIED,
                "only the operator",
                sandboxes.findPreview(reply.substring(7, 39)).orElseThrow()::connect);
        assertEchoes(sandboxes
                .findPreview(secret(sandbox.previews().createAsOperator(port, HOUR)))
                .orElseThrow()
                .connect());

        // The settings now say that it has its own network, but the sandbox that runs still has the host's.
        settings("\"network\": \"none\"");
        PreviewTarget early = sandboxes
                .findPreview(secret(sandbox.previews().create(port, HOUR)))
                .orElseThrow();
        assertRefused(Kind.NOT_FOUND, "must be replaced", early::connect);
    }

    @Test
    void aPreviewThatCannotBeMadeSaysWhy() {
        Previews previews = open().conversation("a").previews();
        assertRefused(Kind.INVALID, "1 to 65535", () -> previews.create(0, HOUR));
        assertRefused(Kind.INVALID, "30 days", () -> previews.create(80, Duration.ZERO));
        assertRefused(Kind.INVALID, "30 days", () -> previews.create(80, Duration.ofDays(31)));
        IntStream.range(0, Previews.MAX_PREVIEWS).forEach(unused -> previews.create(80, HOUR));
        assertRefused(Kind.BUSY, "32 previews", () -> previews.create(80, HOUR));
        try (Sandboxes unserved = super.builder().open()) {
            assertRefused(
                    Kind.UNSUPPORTED,
                    "serves no previews",
                    () -> unserved.conversation("b").previews().create(80, HOUR));
        }
    }
}
