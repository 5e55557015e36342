package dev.mikan.bench;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * The entry point of scripts/soak. mikan itself is killed only in the first half, so that one process lives through the
 * second, and what it holds can be compared between checkpoints.
 */
public final class Soak {
    private static final List<String> IDS =
            IntStream.range(0, 20).mapToObj(n -> "soak" + n).toList();
    /** In tenths of the run. */
    private static final int FIRST_CHECKPOINT = 6;

    private static final String SETTINGS = "{\"sandbox\": {\"memory\": " + '"' + SoakConversation.MEMORY + '"'
            + ", \"boost\": {\"memory\": " + '"' + SoakConversation.BOOSTED_MEMORY + '"' + "}}}";

    private final Server server;
    private final Ledger ledger = new Ledger();
    private final Random random;
    private final List<SoakConversation> conversations;
    private int faults;

    private Soak(Server server, long seed) {
        this.server = server;
        this.random = new Random(seed);
        this.conversations = IDS.stream()
                .map(id -> new SoakConversation(id, server, ledger, random.nextLong()))
                .toList();
    }

    public static void main(String[] arguments) throws Exception {
        Duration length = Duration.ofMinutes(Long.parseLong(arguments[0]));
        var report = new Report("soak of " + length.toMinutes() + " minutes, seed " + arguments[1]);
        try (var server = new Server("image:" + Tools.BUSYBOX, Tools.scratch("soak"), SETTINGS)) {
            new Soak(server, Long.parseLong(arguments[1])).run(length, report);
        }
        System.exit(report.allMet() ? 0 : 1);
    }

    private void run(Duration length, Report report) throws Exception {
        for (SoakConversation conversation : conversations) {
            conversation.begin();
        }
        work(length.dividedBy(2), true);
        var checkpoints = new ArrayList<Holdings>();
        for (int tenth = FIRST_CHECKPOINT; tenth <= 10; tenth++) {
            work(length.dividedBy(10), false);
            checkpoints.add(checkpoint(tenth == FIRST_CHECKPOINT || tenth == 10));
        }
        Holdings early = checkpoints.getFirst();
        Holdings late = checkpoints.getLast();

        ledger.reportTo(report);
        report.atMost("Containers beyond one a conversation", (double) (lines("docker", "ps", "-aq") - IDS.size()), 0);
        report.atMost("Containers running after all were stopped", (double) lines("docker", "ps", "-q"), 0);
        report.atMost("Networks left", (double) lines("docker", "network", "ls", "-q", "--filter", "type=custom"), 0);
        // The web server's pools and the connections kept alive move these by a few; a leak moves them by thousands.
        growth(report, "Threads", early.threads(), late.threads(), 8);
        growth(report, "Descriptors", early.descriptors(), late.descriptors(), 8);
        growth(report, "Live heap, MB,", early.liveHeapMb(), late.liveHeapMb(), 4);
        growth(report, "Resident memory, MB,", early.residentMb(), late.residentMb(), 32);
        for (int n = 1; n < checkpoints.size(); n++) {
            report.figure(
                    "Live heap at " + 10 * (FIRST_CHECKPOINT + n) + "%",
                    checkpoints.get(n).liveHeapMb(),
                    "MB");
        }
        late.gainsSince(early, 5).forEach(gain -> report.count("Bytes gained by " + gain.getKey(), gain.getValue()));
    }

    private static void growth(Report report, String what, double early, double late, double allowed) {
        report.figure(what + " at " + 10 * FIRST_CHECKPOINT + "% of the run", early, "");
        report.atMost(what + " gained by its end", late - early, allowed);
    }

    private void work(Duration length, boolean killMikan) throws Exception {
        Instant end = Instant.now().plus(length);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Boolean>> workers = conversations.stream()
                    .map(conversation -> threads.submit(() -> {
                        while (Instant.now().isBefore(end)) {
                            conversation.step();
                        }
                        return true;
                    }))
                    .toList();
            while (Instant.now().plusSeconds(15).isBefore(end)) {
                Thread.sleep(5_000 + random.nextInt(10_000));
                injectFault(killMikan);
            }
            for (Future<Boolean> worker : workers) {
                worker.get();
            }
        }
    }

    private void injectFault(boolean killMikan) throws Exception {
        String id = IDS.get(random.nextInt(IDS.size()));
        int turn = faults++ % 10;
        if (turn == 3) {
            ledger.fault(
                    "engine restarted",
                    IDS,
                    () -> Tools.run(Tools.project().resolve("scripts/rig").toString(), "restart", "docker"));
        } else if (killMikan && turn % 3 == 2) {
            ledger.fault("mikan killed", IDS, server::crash);
        } else if (random.nextBoolean()) {
            ledger.fault("container killed", List.of(id), () -> attempt("docker", "kill", "mikan-sandbox-" + id));
        } else {
            ledger.fault("container removed", List.of(id), () -> attempt("docker", "rm", "-f", "mikan-sandbox-" + id));
        }
    }

    /** The container may be stopped at that moment, and then there is nothing to kill. */
    private static void attempt(String... command) throws IOException, InterruptedException {
        new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start()
                .waitFor();
    }

    /** What mikan holds with every sandbox stopped. */
    private Holdings checkpoint(boolean rested) throws Exception {
        for (SoakConversation conversation : conversations) {
            conversation.audit();
        }
        for (String id : IDS) {
            var unused = server.send("POST", Server.conversation(id) + "/stop", new byte[0]);
        }
        if (rested) {
            // Idle connections and pool threads time out within a minute or so.
            Thread.sleep(Duration.ofSeconds(70));
        }
        return Holdings.of(server);
    }

    private static long lines(String... command) throws IOException, InterruptedException {
        return Tools.run(command).lines().count();
    }
}
