package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.backends.docker.engine.Discovery;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.ShellConnector;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The library in {@code image:}, beside the other ways to run a command in the same container. */
final class CommandsScenario implements Scenario {
    private static final int ROUNDS = 10;

    @Override
    public void run(Path scratch, Report report) throws Exception {
        for (String image : List.of(Tools.BUSYBOX, Tools.DEBIAN)) {
            System.out.println("-- " + image);
            Path directory = Files.createTempDirectory(scratch, "image");
            try (Sandboxes sandboxes =
                    Tools.sandboxes("image:" + image, directory).open()) {
                Sandbox sandbox = sandboxes.conversation("bench");
                sandbox.vault().putEnv(Map.of("GH_TOKEN", Hex.random(20), "API_KEY", Hex.random(32)));
                sandbox.warm();
                String container = "mikan-sandbox-" + sandbox.key();
                warm(sandbox, container, report);
                bulk(sandbox, container, report);
                wholeProcess(sandboxes.mode(), directory, container, report);
                firstCommand(sandboxes, image, report);
                sandbox.remove();
            }
        }
    }

    private static void warm(Sandbox sandbox, String container, Report report) throws Exception {
        Samples.Work run = () -> Tools.run(sandbox, "true");
        Samples.Work spawn = () -> Tools.run("/bin/true");
        var library = new Samples();
        var paused = new Samples();
        var local = new Samples();
        var cli = new Samples();
        var api = new Samples();
        Samples.warmUp(5000, run);
        Samples.warmUp(500, spawn);
        try (Engine engine = Discovery.connect(System.getenv())) {
            for (int round = 0; round < ROUNDS; round++) {
                library.take(300, run);
                for (int i = 0; i < 10; i++) {
                    Thread.sleep(50);
                    paused.take(1, run);
                }
                local.take(100, spawn);
                cli.take(5, () -> Tools.run("docker", "exec", container, "true"));
                api.take(5, () -> newExec(engine, container));
            }
        }
        report.figure("Warm true, library, back to back, median", library.median(), "ms");
        report.figure("Warm true, library, back to back, 99th percentile", library.percentile(99), "ms");
        report.figure("Warm true, library, after a pause, median", paused.median(), "ms");
        report.figure("docker exec true, median", cli.median(), "ms");
        report.figure("New Engine API exec, median", api.median(), "ms");
        report.figure("Local process, started by the JVM, median", local.median(), "ms");
        report.atLeast("docker exec / library median", cli.median() / library.median(), 20);
        report.atLeast("docker exec / library 99th percentile", cli.median() / library.percentile(99), 8);
    }

    private static void newExec(Engine engine, String container) {
        var ended = new CompletableFuture<String>();
        ShellConnector.Channel channel = engine.exec(container, List.of("true"), new ShellConnector.Receiver() {
            @Override
            public void onBytes(Output stream, byte[] bytes, int offset, int length) {
                ended.completeExceptionally(new IllegalStateException(new String(bytes, offset, length, UTF_8)));
            }

            @Override
            public void onClosed(String reason) {
                ended.complete(reason);
            }
        });
        ended.join();
        channel.close();
    }

    private static void bulk(Sandbox sandbox, String container, Report report) throws Exception {
        var flood = new Flood(500);
        var library = new Samples();
        var cli = new Samples();
        for (int round = 0; round < 5; round++) {
            library.take(1, () -> flood.through(sandbox));
            cli.take(1, () -> flood.through("docker", "exec", container, "sh", "-c", flood.script()));
        }
        flood.report(report, "library", library);
        flood.report(report, "docker exec", cli);
        report.atLeast("Library's rate / docker exec's", cli.median() / library.median(), 0.8);
    }

    private static void wholeProcess(String mode, Path directory, String container, Report report) throws Exception {
        Samples.Work exec = () -> Tools.run(
                Tools.mikan(),
                "exec",
                "--sandbox=" + mode,
                "--state-dir=" + directory.resolve("state"),
                "--conversation=bench",
                directory.resolve("workspace").toString(),
                "--",
                "true");
        var mikan = new Samples();
        var cli = new Samples();
        Samples.warmUp(10, exec);
        for (int round = 0; round < 2 * ROUNDS; round++) {
            mikan.take(1, exec);
            cli.take(1, () -> Tools.run("docker", "exec", container, "true"));
        }
        report.figure("Whole mikan exec process, median", mikan.median(), "ms");
        report.atMost("mikan exec / docker exec", mikan.median() / cli.median(), 8);
    }

    private static void firstCommand(Sandboxes sandboxes, String image, Report report) throws Exception {
        var library = new Samples();
        var cli = new Samples();
        for (int round = 0; round < 2 * ROUNDS; round++) {
            String name = "first-" + round;
            library.take(1, () -> Tools.run(sandboxes.conversation(name), "true"));
            sandboxes.conversation(name).remove();
            firstDockerCommand(image, cli);
        }
        report.figure("First command of a conversation, library, median", library.median(), "ms");
        report.figure("docker network create, run -d and exec, median", cli.median(), "ms");
        report.atMost("Library / the three docker commands", library.median() / cli.median(), 1);
    }

    /** Times what mikan does for a new conversation, done with Docker's own commands. */
    static void firstDockerCommand(String image, Samples cli) throws Exception {
        String name = "by-hand-" + Hex.random(4);
        cli.take(1, () -> {
            Tools.run("docker", "network", "create", name);
            Tools.run("docker", "run", "-d", "--name", name, "--network", name, image, "sleep", "1000");
            Tools.run("docker", "exec", name, "true");
        });
        Tools.run("docker", "rm", "-f", name);
        Tools.run("docker", "network", "rm", name);
    }
}
