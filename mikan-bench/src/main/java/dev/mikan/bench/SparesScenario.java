package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Event;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/** A conversation's first command with {@code sandbox.spares}, beside other ways to get a new sandbox. */
final class SparesScenario implements Scenario {
    private static final int ROUNDS = 30;

    private final AtomicInteger claims = new AtomicInteger();

    @Override
    public void run(Path scratch, Report report) throws Exception {
        local(scratch.resolve("local"), report);
        image(scratch.resolve("image"), report);
    }

    private void local(Path scratch, Report report) throws Exception {
        var library = new Samples();
        var peer = new Samples();
        try (Sandboxes sandboxes = open("local", scratch, 10);
                var runtime = new Peers.SandboxRuntime(scratch.resolve("peer"))) {
            for (int round = -ROUNDS; round < ROUNDS; round++) {
                awaitSpares(sandboxes, 10);
                // The first half warms both up.
                for (int i = 0; i < 5; i++) {
                    firstCommand(sandboxes, round < 0 ? new Samples() : library);
                }
                awaitSpares(sandboxes, 10);
                for (int i = 0; i < 5; i++) {
                    runtime.command(round < 0 ? new Samples() : peer);
                }
            }
        }
        report.figure("First command with a spare, local, median", library.median(), "ms");
        report.figure("A command under @anthropic-ai/sandbox-runtime, median", peer.median(), "ms");
        report.atLeast("sandbox-runtime / local", peer.median() / library.median(), 4);
    }

    private void image(Path scratch, Report report) throws Exception {
        var library = new Samples();
        var cli = new Samples();
        var peer = new Samples();
        var agentSandbox = new Peers.AgentSandbox();
        try (Sandboxes sandboxes = open("image:" + Tools.DEBIAN, scratch, 1)) {
            for (int round = -5; round < ROUNDS; round++) {
                awaitSpares(sandboxes, 1);
                firstCommand(sandboxes, round < 0 ? new Samples() : library);
                awaitSpares(sandboxes, 1);
                agentSandbox.firstCommand(Tools.DEBIAN, round < 0 ? new Samples() : peer);
                CommandsScenario.firstDockerCommand(Tools.DEBIAN, round < 0 ? new Samples() : cli);
            }
        }
        report.figure("First command with a spare, image:, median", library.median(), "ms");
        report.figure("docker network create, run -d and exec, median", cli.median(), "ms");
        report.figure("A new sandbox and a command in agent-sandbox-docker, median", peer.median(), "ms");
        report.atLeast("The three docker commands / image:", cli.median() / library.median(), 10);
        report.atLeast("agent-sandbox-docker / image:", peer.median() / library.median(), 5);
    }

    private Sandboxes open(String mode, Path scratch, int spares) {
        PrivateFiles.write(
                scratch.resolve("state/settings.json"),
                ("{\"sandbox\": {\"spares\": " + spares + "}}").getBytes(UTF_8));
        return Tools.sandboxes(mode, scratch)
                .onEvent(event -> {
                    if (event instanceof Event.Lifecycle change
                            && change.reason().contains("spare")) {
                        claims.incrementAndGet();
                    } else if (event instanceof Event.Warning warning) {
                        System.err.println(warning.message());
                    }
                })
                .open();
    }

    /** Also so that no spare is being started while a peer is timed. */
    private static void awaitSpares(Sandboxes sandboxes, int count) throws InterruptedException {
        for (int poll = 0; sandboxes.spares() < count; poll++) {
            Tools.check(poll < 6000, "no spare was started");
            Thread.sleep(10);
        }
    }

    private void firstCommand(Sandboxes sandboxes, Samples samples) throws Exception {
        String id = Hex.random(6);
        int before = claims.get();
        samples.take(1, () -> Tools.run(sandboxes.conversation(id), "true"));
        Tools.check(claims.get() == before + 1, "a conversation started cold");
        sandboxes.conversation(id).remove();
    }
}
