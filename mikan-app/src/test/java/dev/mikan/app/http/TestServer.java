package dev.mikan.app.http;

import static org.awaitility.Awaitility.await;

import dev.mikan.Sandboxes;
import dev.mikan.app.audit.AuditLog;
import dev.mikan.app.preview.PreviewOrigins;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.eclipse.jetty.io.Content;

/** A server in this JVM, on a free port of loopback. */
final class TestServer implements AutoCloseable {
    static final String TOKEN = "the-operators-token";

    final Path state;
    final Path workspace;
    final Sandboxes sandboxes;
    final ApiServer server;
    final Api anonymous;
    final Api api;

    TestServer(Path directory) {
        this(directory, builder -> {});
    }

    TestServer(Path directory, Consumer<Sandboxes.Builder> mode) {
        state = directory.resolve("state");
        workspace = directory.resolve("workspace");
        var metrics = new Metrics();
        var audit = new AuditLog(state, "serve", metrics);
        var port = new AtomicInteger();
        Sandboxes.Builder builder = Sandboxes.builder()
                .stateDirectory(state)
                .workspace(workspace)
                .previewLinks(secret -> PreviewOrigins.LOCALHOST.link(secret, port.get()))
                .onEvent(metrics)
                .onEvent(audit);
        mode.accept(builder);
        sandboxes = builder.open();
        var options = new ApiServer.Options(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                Optional.of(TOKEN),
                Set.of("https://bot.example.com"),
                PreviewOrigins.LOCALHOST,
                false,
                Duration.ZERO,
                "1.2.3");
        server = new ApiServer(sandboxes, options, metrics, audit, (request, response, callback) -> {
            Content.Sink.write(response, true, "open", callback);
            return true;
        });
        port.set(server.uri().getPort());
        anonymous = new Api(server.uri(), Map.of());
        api = anonymous.as(TOKEN);
    }

    /** A command of the mode {@code host} that stays silent, and whose process a test can watch. */
    record Sleeper(Path pidFile) {
        static Sleeper in(Path directory) {
            return new Sleeper(directory.resolve("pid-" + Hex.random(4)));
        }

        String command() {
            return "echo $$ >" + pidFile + "; exec sleep 300";
        }

        /** Waits for it to start. */
        ProcessHandle process() throws IOException {
            eventually(() -> pidFile.toFile().length() > 0);
            return ProcessHandle.of(Long.parseLong(Files.readString(pidFile).strip()))
                    .orElseThrow();
        }
    }

    static void eventually(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(10))
                .until(condition);
    }

    @Override
    public void close() {
        server.close();
        sandboxes.close();
    }
}
