package dev.mikan.bench;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** {@code kubernetes:} beside {@code kubectl exec}, and what each running sandbox costs mikan. */
final class KubernetesScenario implements Scenario {
    private static final int ROUNDS = 10;
    private static final int FLEET = 20;

    private final String kubeconfig = Tools.rig("k8s").resolve("kubeconfig").toString();

    @Override
    public List<String> rigs() {
        return List.of("k8s");
    }

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (Sandboxes sandboxes = Tools.sandboxes("kubernetes:" + Tools.BUSYBOX, scratch)
                .environment(Map.of("KUBECONFIG", kubeconfig))
                .open()) {
            Sandbox sandbox = sandboxes.conversation("bench");
            sandbox.vault().putEnv(Map.of("GH_TOKEN", Hex.random(20), "API_KEY", Hex.random(32)));
            sandbox.warm();
            warm(sandbox, report);
            bulk(sandbox, report);
            fleet(sandboxes, report);
        }
    }

    private void warm(Sandbox sandbox, Report report) throws Exception {
        String pod = kubectl("get", "pods", "--selector=mikan.key=" + sandbox.key(), "--output=name");
        Samples.Work run = () -> Tools.run(sandbox, "true");
        var library = new Samples();
        var cli = new Samples();
        Samples.warmUp(1000, run);
        for (int round = 0; round < ROUNDS; round++) {
            library.take(100, run);
            cli.take(2, () -> kubectl("exec", pod, "--", "true"));
        }
        report.figure("Warm true, library, median", library.median(), "ms");
        report.figure("Warm true, library, 99th percentile", library.percentile(99), "ms");
        report.figure("kubectl exec true, median", cli.median(), "ms");
        report.atLeast("kubectl exec / library median", cli.median() / library.median(), 15);
    }

    private static void bulk(Sandbox sandbox, Report report) throws Exception {
        var flood = new Flood(500);
        var time = new Samples();
        time.take(1, () -> flood.through(sandbox));
        flood.report(report, "library", time);
    }

    private static void fleet(Sandboxes sandboxes, Report report) throws Exception {
        Costs before = Costs.now();
        var first = new Samples();
        for (int n = 0; n < FLEET; n++) {
            Sandbox sandbox = sandboxes.conversation("c" + n);
            first.take(1, () -> Tools.run(sandbox, "true"));
            // A conversation's second command opens its second shell.
            Samples.warmUp(3, () -> Tools.run(sandbox, "true"));
        }
        Costs after = Costs.now();
        report.figure("First command of a conversation, median", first.median(), "ms");
        report.figure("Heap for each running sandbox", (after.heap() - before.heap()) / 1e3 / FLEET, "kB");
        report.figure("Threads for each", (after.threads() - before.threads()) / (double) FLEET, "");
        report.figure("Descriptors for each", (after.descriptors() - before.descriptors()) / (double) FLEET, "");
        report.figure("Connections for each", (after.sockets() - before.sockets()) / (double) FLEET, "");
        report.figure("Heap with one running", before.heap() / 1e6, "MB");
    }

    private record Costs(long heap, int threads, long descriptors, long sockets) {
        static Costs now() throws IOException, InterruptedException {
            // Lets the pool close the shells that it has no use for.
            Thread.sleep(4000);
            ManagementFactory.getMemoryMXBean().gc();
            List<String> open = Tools.run(
                            "ls", "-l", "/proc/" + ProcessHandle.current().pid() + "/fd")
                    .lines()
                    .toList();
            return new Costs(
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
                    ManagementFactory.getThreadMXBean().getThreadCount(),
                    open.size(),
                    open.stream().filter(line -> line.contains("socket:")).count());
        }
    }

    private String kubectl(String... arguments) throws IOException, InterruptedException {
        Path rig = Tools.rig("k8s");
        Stream<String> program =
                Stream.of(rig + "/kubectl", "--kubeconfig=" + kubeconfig, "--cache-dir=" + rig + "/kubectl-cache");
        return Tools.run(Stream.concat(program, Stream.of(arguments)).toArray(String[]::new));
    }
}
