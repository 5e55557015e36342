package dev.mikan.bench;

import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** What the soak test has seen, and when each conversation had an excuse for failing. */
final class Ledger {
    /** How long after a fault its effects may still be arriving. */
    private static final Duration AFTERMATH = Duration.ofSeconds(3);

    /** The kinds of thing that must never happen. */
    enum Breach {
        WRONG_RESULT("Wrong results"),
        CROSSED("Outputs or secrets in the wrong conversation"),
        LEAKED("Bound secrets at a wrong host or in a guest"),
        LOST_WRITE("Acknowledged writes lost"),
        REPEATED("Commands run twice"),
        UNEXPLAINED("Failures with no fault to explain them");

        private final String title;

        Breach(String title) {
            this.title = title;
        }
    }

    private final Map<String, Long> counts = new ConcurrentHashMap<>();
    private final Map<String, Instant> disturbedUntil = new ConcurrentHashMap<>();

    void count(String what) {
        counts.merge(what, 1L, Long::sum);
    }

    void breach(Breach kind, String detail) {
        count(kind.title);
        System.err.println(Instant.now() + " " + kind + ": " + Text.line(detail));
    }

    /** Injects a fault that may disturb these conversations. */
    void fault(String what, List<String> ids, Samples.Work injection) throws Exception {
        ids.forEach(id -> disturbedUntil.put(id, Instant.MAX));
        System.err.println(Instant.now() + " " + what + (ids.size() == 1 ? " " + ids : ""));
        injection.run();
        ids.forEach(id -> disturbedUntil.put(id, Instant.now().plus(AFTERMATH)));
        count("Fault: " + what);
    }

    boolean disturbedSince(String id, Instant start) {
        return disturbedUntil.getOrDefault(id, Instant.MIN).isAfter(start);
    }

    void reportTo(Report report) {
        var rest = new TreeMap<>(counts);
        Arrays.stream(Breach.values()).forEach(kind -> rest.remove(kind.title));
        rest.forEach(report::count);
        for (Breach kind : Breach.values()) {
            report.atMost(kind.title, (double) counts.getOrDefault(kind.title, 0L), 0);
        }
    }
}
