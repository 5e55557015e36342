package dev.mikan.app.e2b;

import dev.mikan.app.e2b.E2bError.Code;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** envd's calls for watching a directory. */
final class WatchRoutes {
    private WatchRoutes() {}

    static Map<String, EnvdRoute> routes() {
        return Map.of(
                FilesystemRoutes.SERVICE + "WatchDir", WatchRoutes::stream,
                FilesystemRoutes.SERVICE + "CreateWatcher", WatchRoutes::create,
                FilesystemRoutes.SERVICE + "GetWatcherEvents", WatchRoutes::poll,
                FilesystemRoutes.SERVICE + "RemoveWatcher", WatchRoutes::remove);
    }

    private static void stream(Call call, E2bSandbox owner) throws IOException {
        long start = System.nanoTime();
        long timeout = call.timeout().map(Duration::toNanos).orElse(Long.MAX_VALUE);
        try (DirectoryWatch watch = DirectoryWatch.open(call, owner)) {
            ConnectStream stream = call.replyWithStream();
            stream.send(List.of(Map.of("start", Map.of())));
            while (System.nanoTime() - start < timeout) {
                List<Map<String, Object>> events = watch.poll(ConnectStream.POLL_INTERVAL);
                call.checkWanted();
                if (!events.isEmpty()) {
                    stream.send(events.stream()
                            .map(event -> Map.of("filesystem", event))
                            .toList());
                }
                stream.keepAlive(Map.of("keepalive", Map.of()));
            }
            throw new E2bError(Code.TIMED_OUT, "The watch ran out of time");
        }
    }

    private static void create(Call call, E2bSandbox owner) throws IOException {
        call.reply(200, Map.of("watcherId", owner.watches().add(DirectoryWatch.open(call, owner))));
    }

    private static void poll(Call call, E2bSandbox owner) throws IOException {
        call.reply(200, Map.of("events", owner.watches().get(id(call)).poll(Duration.ZERO)));
    }

    private static void remove(Call call, E2bSandbox owner) throws IOException {
        owner.watches().remove(id(call));
        call.reply(200, Map.of());
    }

    private static String id(Call call) throws IOException {
        return call.json("watcherId").requiredText("watcherId");
    }
}
