package dev.mikan.bench;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The library in {@code firecracker:}, beside {@code ssh} to the same server. */
final class SshScenario implements Scenario {
    private static final int ROUNDS = 10;

    @Override
    public List<String> rigs() {
        return List.of("sshd");
    }

    @Override
    public void run(Path scratch, Report report) throws Exception {
        Path config = Files.createDirectory(scratch.resolve(".ssh")).resolve("config");
        Files.copy(Tools.rig("sshd").resolve("ssh_config"), config);
        String control = scratch.resolve("control").toString();
        Process master = new ProcessBuilder("ssh", "-F", config.toString(), "-MN", "-S", control, "vm")
                .inheritIO()
                .start();
        try (Sandboxes sandboxes = Tools.sandboxes("firecracker:vm:" + scratch, scratch)
                .environment(Map.of("HOME", scratch.toString()))
                .open()) {
            Sandbox sandbox = sandboxes.conversation("bench");
            sandbox.vault().putEnv(Map.of("GH_TOKEN", Hex.random(20), "API_KEY", Hex.random(32)));
            while (!Files.exists(Path.of(control))) {
                Tools.check(!master.waitFor(20, TimeUnit.MILLISECONDS), "the ControlMaster did not start");
            }
            warm(sandbox, config.toString(), control, report);
            bulk(sandbox, config.toString(), report);
        } finally {
            master.destroy();
        }
    }

    private static void warm(Sandbox sandbox, String config, String control, Report report) throws Exception {
        Samples.Work run = () -> Tools.run(sandbox, "true");
        var library = new Samples();
        var paused = new Samples();
        var fresh = new Samples();
        var shared = new Samples();
        Samples.warmUp(2000, run);
        for (int round = 0; round < ROUNDS; round++) {
            library.take(100, run);
            for (int i = 0; i < 10; i++) {
                Thread.sleep(50);
                paused.take(1, run);
            }
            fresh.take(2, () -> Tools.run("ssh", "-F", config, "vm", "true"));
            shared.take(10, () -> Tools.run("ssh", "-F", config, "-S", control, "vm", "true"));
        }
        report.figure("Warm true, library, back to back, median", library.median(), "ms");
        report.figure("Warm true, library, back to back, 99th percentile", library.percentile(99), "ms");
        report.figure("Warm true, library, after a pause, median", paused.median(), "ms");
        report.figure("A fresh ssh, median", fresh.median(), "ms");
        report.figure("ssh with ControlMaster, median", shared.median(), "ms");
        report.atLeast("Fresh ssh / library median", fresh.median() / library.median(), 20);
        report.atLeast("ssh with ControlMaster / library median", shared.median() / library.median(), 1);
    }

    private static void bulk(Sandbox sandbox, String config, Report report) throws Exception {
        var flood = new Flood(200);
        var library = new Samples();
        var cli = new Samples();
        for (int round = 0; round < 3; round++) {
            library.take(1, () -> flood.through(sandbox));
            cli.take(1, () -> flood.through("ssh", "-F", config, "vm", flood.script()));
        }
        flood.report(report, "library", library);
        flood.report(report, "ssh", cli);
    }
}
