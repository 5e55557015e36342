package dev.mikan.app.e2b;

import dev.mikan.Signal;
import dev.mikan.internal.util.RequestFields;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The processes that were started through envd in one sandbox, and how the last of them ended. */
final class Processes {
    private static final int MAX_REMEMBERED = 64;
    private static final Duration KILL_TIMEOUT = Duration.ofSeconds(12);

    /** What is kept of a process that has ended, for a request that connects just too late. */
    record Ended(long pid, Optional<String> tag, CompletableFuture<Map<String, Object>> end) {}

    private final List<E2bProcess> running = new ArrayList<>();
    private final Deque<Ended> ended = new ArrayDeque<>();

    synchronized void add(E2bProcess process) {
        running.add(process);
        var unused = process.ended.whenComplete((end, failure) -> retire(process));
    }

    private synchronized void retire(E2bProcess process) {
        running.remove(process);
        ended.addFirst(new Ended(process.pid(), process.config.tag(), process.ended));
        if (ended.size() > MAX_REMEMBERED) {
            ended.removeLast();
        }
    }

    /** Oldest first. */
    synchronized List<E2bProcess> list() {
        return running.stream().filter(process -> !process.ended.isDone()).toList();
    }

    boolean hasRunningCommand() {
        return list().stream().anyMatch(CommandProcess.class::isInstance);
    }

    /** @param selector has {@code pid} or {@code tag} */
    synchronized Optional<E2bProcess> find(RequestFields selector) {
        return running.reversed().stream()
                .filter(process -> selects(selector, process.pid(), process.config.tag()))
                .findFirst();
    }

    synchronized Optional<Ended> findEnded(RequestFields selector) {
        return ended.stream()
                .filter(process -> selects(selector, process.pid(), process.tag()))
                .findFirst();
    }

    private static boolean selects(RequestFields selector, long pid, Optional<String> tag) {
        return selector.has("tag")
                ? selector.text("tag").equals(tag)
                : selector.count("pid", 0).equals(Optional.of(pid));
    }

    /** Waits until they have ended. */
    void killAll() {
        List<E2bProcess> all = list();
        for (E2bProcess process : all) {
            // Without this, a command that ignores TERM would get two seconds more.
            process.signal(Signal.KILL);
            process.abort();
        }
        long deadline = System.nanoTime() + KILL_TIMEOUT.toNanos();
        for (E2bProcess process : all) {
            var unused = process.awaitEnd(Duration.ofNanos(deadline - System.nanoTime()));
        }
    }
}
