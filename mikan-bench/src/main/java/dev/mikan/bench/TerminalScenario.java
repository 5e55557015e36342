package dev.mikan.bench;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;

/** A key's echo through a real {@code mikan shell} in {@code image:}, beside {@code docker exec -it} in the same container. */
final class TerminalScenario implements Scenario {
    private static final String MODE = "image:" + Tools.DEBIAN;
    private static final int ROUNDS = 10;

    /** The program sends each key back, as a shell or an editor does. Ctrl-C still ends it. */
    private static final String ECHO = "stty -icanon -echo; printf ready; exec cat";

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (Sandboxes sandboxes = Tools.sandboxes(MODE, scratch).open()) {
            Sandbox sandbox = sandboxes.conversation("bench");
            sandbox.warm();
            try (var mikan = new Typist(
                            Tools.mikan(),
                            "shell",
                            "--sandbox=" + MODE,
                            "--state-dir=" + scratch.resolve("state"),
                            "--conversation=bench",
                            scratch.resolve("workspace").toString(),
                            "--",
                            ECHO);
                    var cli = new Typist("docker", "exec", "-it", "mikan-sandbox-" + sandbox.key(), "sh", "-c", ECHO)) {
                // First, and with no warm-up, because a person types into a process that has just started.
                compare("after a pause", 50, Duration.ofMillis(30), mikan, cli, report);
                compare("back to back", 500, Duration.ZERO, mikan, cli, report);
            }
            sandbox.remove();
        }
    }

    private static void compare(String pace, int keys, Duration pause, Typist mikan, Typist cli, Report report)
            throws IOException {
        var mikanTimes = new Samples();
        var cliTimes = new Samples();
        for (int round = 0; round < ROUNDS; round++) {
            mikanTimes.add(mikan.type(keys, pause));
            cliTimes.add(cli.type(keys, pause));
        }
        String key = "A key's echo, " + pace + ", ";
        report.figure(key + "mikan shell, median", mikanTimes.median(), "ms");
        report.figure(key + "mikan shell, 99th percentile", mikanTimes.percentile(99), "ms");
        report.figure(key + "docker exec -it, median", cliTimes.median(), "ms");
        report.figure(key + "docker exec -it, 99th percentile", cliTimes.percentile(99), "ms");
        report.atMost("mikan shell / docker exec -it, " + pace, mikanTimes.median() / cliTimes.median(), 1.5);
    }
}
