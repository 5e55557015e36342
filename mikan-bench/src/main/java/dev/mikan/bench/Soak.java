package dev.mikan.bench;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * The entry point of scripts/soak. A server in {@code image:} and one in {@code local} work side by side, on one small disk.
 * mikan itself is killed only in the first half, so that the same processes live through the second, and what they hold can be
 * compared.
 */
public final class Soak {
    /** Idle connections and pool threads time out within a minute or so. */
    private static final Duration REST = Duration.ofSeconds(70);

    private final Ledger ledger = new Ledger();
    private final Path disk;
    private final Random random;
    private final SoakServer image;
    private final SoakServer local;
    private final List<SoakServer> servers;

    /** Shuffled, and used up before any comes again, so that a short run has each too. */
    private final List<Samples.Work> nextFaults = new ArrayList<>();

    private Soak(Path disk, long seed) throws Exception {
        this.disk = disk;
        this.random = new Random(seed);
        var hosts = new SoakHosts(Tools.scratch("hosts"), ledger);
        this.image = new SoakServer("image", disk, hosts, ledger, random);
        this.local = new SoakServer("local", disk, hosts, ledger, random);
        this.servers = List.of(image, local);
    }

    /** Takes the minutes, the seed, and a directory on a file system that it may fill. */
    public static void main(String[] arguments) throws Exception {
        Duration length = Duration.ofMinutes(Long.parseLong(arguments[0]));
        var report = new Report("soak of " + length.toMinutes() + " minutes, seed " + arguments[1]);
        boolean passed = false;
        try {
            new Soak(Path.of(arguments[2]), Long.parseLong(arguments[1])).run(length, report);
            passed = report.allMet();
        } catch (Exception e) {
            System.err.println("The soak test broke off: " + e);
        }
        ProcessHandle.current().children().forEach(ProcessHandle::destroy);
        System.exit(passed ? 0 : 1);
    }

    private void run(Duration length, Report report) throws Exception {
        work(length.dividedBy(2), true);
        work(length.dividedBy(10), false);
        List<Holdings> early = checkpoint();
        work(length.multipliedBy(4).dividedBy(10), false);
        List<Holdings> late = checkpoint();
        var left = new ArrayList<String>();
        for (SoakServer server : servers) {
            left.addAll(server.end());
        }
        left.addAll(Tools.run("docker", "ps", "-a", "--format", "container {{.Names}}")
                .lines()
                .toList());
        left.addAll(Tools.run("docker", "network", "ls", "-f", "type=custom", "--format", "network {{.Name}}")
                .lines()
                .toList());
        left.addAll(Tools.run(
                        "docker",
                        "images",
                        "-a",
                        "-f",
                        "label=dev.mikan.instance",
                        "--format",
                        "image {{.ID}} {{.Repository}}")
                .lines()
                .toList());
        left.forEach(what -> System.err.println("Left behind: " + what));

        ledger.reportTo(report);
        report.atMost("Containers, networks, images, processes and files left behind", left.size(), 0);
        for (int n = 0; n < servers.size(); n++) {
            reportGrowth(report, servers.get(n).name(), early.get(n), late.get(n));
        }
    }

    /** The web server's pools and the connections kept alive move these by a few; a leak moves them by thousands. */
    private static void reportGrowth(Report report, String server, Holdings early, Holdings late) {
        System.out.println("-- " + server);
        growth(report, "Threads", early.threads(), late.threads(), 8);
        growth(report, "Descriptors", early.descriptors(), late.descriptors(), 8);
        growth(report, "Live heap, MB,", early.liveHeapMb(), late.liveHeapMb(), 4);
        growth(report, "Resident memory, MB,", early.residentMb(), late.residentMb(), 32);
        late.gainsSince(early, 3).forEach(gain -> report.count("Bytes gained by " + gain.getKey(), gain.getValue()));
    }

    private static void growth(Report report, String what, double early, double late, double allowed) {
        report.figure(what + " at 60% of the run", early, "");
        report.atMost(what + " gained by its end", late - early, allowed);
    }

    private void work(Duration length, boolean killMikan) throws Exception {
        Instant end = Instant.now().plus(length);
        nextFaults.clear();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Boolean>> workers = servers.stream()
                    .flatMap(server -> server.conversations().stream())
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
        if (nextFaults.isEmpty()) {
            nextFaults.addAll(List.of(
                    image::killContainer,
                    image::killContainer,
                    image::killHelpers,
                    local::killHelpers,
                    local::killHelperOnHost,
                    this::restartEngine,
                    this::fillDisk));
            if (killMikan) {
                nextFaults.addAll(List.of(image::crash, local::crash));
            }
            Collections.shuffle(nextFaults, random);
        }
        nextFaults.removeLast().run();
    }

    private void restartEngine() throws Exception {
        ledger.fault(
                "engine restarted",
                image.ids(),
                () -> Tools.run(Tools.project().resolve("scripts/rig").toString(), "restart", "docker"));
    }

    /** For five seconds, and it takes at once whatever is freed meanwhile. */
    private void fillDisk() throws Exception {
        Path ballast = disk.resolve("ballast");
        ledger.fault(
                "disk filled",
                servers.stream().flatMap(server -> server.ids().stream()).toList(),
                () -> {
                    try (OutputStream out = Files.newOutputStream(ballast)) {
                        var block = new byte[1 << 20];
                        for (int refusals = 0; refusals < 100; ) {
                            try {
                                out.write(block);
                            } catch (IOException full) {
                                refusals++;
                                Thread.sleep(50);
                            }
                        }
                    }
                    Files.delete(ballast);
                });
    }

    /** What each server holds with every sandbox stopped. */
    private List<Holdings> checkpoint() throws Exception {
        for (SoakServer server : servers) {
            server.auditAndStop();
        }
        Thread.sleep(REST);
        return List.of(image.holdings(), local.holdings());
    }
}
