package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** E2B's API, through E2B's own SDK for Node: a warm command beside {@code docker exec}, and sandboxes that come and go. */
final class E2bScenario implements Scenario {
    private static final int ROUNDS = 2000;
    private static final int BATCH = 100;

    /** Less than the string of a sandbox's id takes, which is the least that a leak could keep of it. */
    private static final int MAX_HEAP_BYTES_PER_ROUND = 64;

    @Override
    public void run(Path scratch, Report report) throws Exception {
        warmCommand(scratch.resolve("image"), report);
        comeAndGo(scratch.resolve("local"), report);
    }

    private static void warmCommand(Path scratch, Report report) throws Exception {
        var sdk = new Samples();
        var cli = new Samples();
        try (var server = new Server("image:" + Tools.DEBIAN, scratch, "{}", "--e2b");
                var client = new Client(server, scratch)) {
            var unused = client.time("command", 5000);
            String container = Tools.run("docker", "ps", "--quiet");
            for (int round = 0; round < 10; round++) {
                sdk.add(client.time("command", 200));
                cli.take(5, () -> Tools.run("docker", "exec", container, "true"));
            }
        }
        report.figure("docker exec true, median", cli.median(), "ms");
        report.figure("Warm true through the SDK, median", sdk.median(), "ms");
        report.figure("Warm true through the SDK, 99th percentile", sdk.percentile(99), "ms");
        report.atLeast("docker exec / the SDK", cli.median() / sdk.median(), 8);
    }

    private static void comeAndGo(Path scratch, Report report) throws Exception {
        var second = new Samples();
        var last = new Samples();
        try (var server = new Server("local", scratch, "{}", "--e2b");
                var client = new Client(server, scratch)) {
            var unused = client.time("round", BATCH);
            second.add(client.time("round", BATCH));
            long heap = liveHeap(server);
            List<Path> paths = paths(scratch);
            long bytes = bytes(paths);
            unused = client.time("round", ROUNDS - 3 * BATCH);
            last.add(client.time("round", BATCH));
            long laterHeap = liveHeap(server);
            List<Path> laterPaths = paths(scratch);

            report.figure("Create, run and kill in local, second hundred, median", second.median(), "ms");
            report.figure("Create, run and kill in local, last hundred of 2,000, median", last.median(), "ms");
            report.atMost("Last hundred / second hundred", last.median() / second.median(), 1.2);
            report.atMost("Paths gained in the state directory and the workspace", laterPaths.size() - paths.size(), 0);
            report.atMost("Bytes gained there", (double) (bytes(laterPaths) - bytes), 0);
            report.figure("Live heap after 200 rounds", heap / 1024.0, "KiB");
            report.figure("Live heap after 2,000 rounds", laterHeap / 1024.0, "KiB");
            report.atMost(
                    "Bytes of heap gained in a round",
                    (laterHeap - heap) / (ROUNDS - 2.0 * BATCH),
                    MAX_HEAP_BYTES_PER_ROUND);
        }
    }

    /** The histogram comes after a full collection. That leaves some gaps unclosed, and lists them as filler objects. */
    private static long liveHeap(Server server) throws Exception {
        String jcmd = System.getProperty("java.home") + "/bin/jcmd";
        String histogram = Tools.run(jcmd, String.valueOf(server.pid()), "GC.class_histogram");
        Matcher total = Pattern.compile("Total +\\d+ +(\\d+)").matcher(histogram);
        Tools.check(total.find(), "jcmd gave no total");
        long filler = Pattern.compile("(\\d+) +\\S*jdk\\.internal\\.vm\\.Filler")
                .matcher(histogram)
                .results()
                .mapToLong(line -> Long.parseLong(line.group(1)))
                .sum();
        return Long.parseLong(total.group(1)) - filler;
    }

    private static List<Path> paths(Path scratch) throws IOException {
        try (Stream<Path> all = Files.walk(scratch)) {
            return all.filter(path -> !path.startsWith(scratch.resolve("state/audit")))
                    .toList();
        }
    }

    private static long bytes(List<Path> paths) {
        return paths.stream().mapToLong(path -> path.toFile().length()).sum();
    }

    /** A Node process with the SDK, which keeps its own time. */
    private static final class Client implements AutoCloseable {
        private final Process node;

        Client(Server server, Path scratch) throws IOException {
            var launch = new ProcessBuilder("node", Tools.project() + "/mikan-app/src/test/e2b-sdk/bench.mjs")
                    .redirectError(ProcessBuilder.Redirect.INHERIT);
            launch.environment().put("E2B_API_URL", server.uri() + "/e2b");
            launch.environment().put("E2B_SANDBOX_URL", server.uri() + "/e2b/envd");
            launch.environment()
                    .put(
                            "E2B_API_KEY",
                            Files.readString(scratch.resolve("state/e2b-key")).strip());
            node = launch.start();
        }

        List<Double> time(String work, int count) throws IOException {
            node.outputWriter(UTF_8).append(work + " " + count + "\n").flush();
            String times = node.inputReader(UTF_8).readLine();
            Tools.check(times != null, "the SDK's process ended");
            return Stream.of(String.valueOf(times).split(" ", -1))
                    .map(Double::valueOf)
                    .toList();
        }

        @Override
        public void close() throws IOException {
            node.getOutputStream().close();
            node.onExit().join();
        }
    }
}
