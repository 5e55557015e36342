package dev.mikan.bench;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import java.nio.file.Path;

/** {@code local}, beside {@code image:}. */
final class LocalScenario implements Scenario {
    private static final int ROUNDS = 20;

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (Sandboxes local =
                        Tools.sandboxes("local", scratch.resolve("local")).open();
                Sandboxes image = Tools.sandboxes("image:" + Tools.BUSYBOX, scratch.resolve("image"))
                        .open()) {
            firstCommands(local, 100, new Samples());
            firstCommands(image, 3, new Samples());
            var inLocal = new Samples();
            var inImage = new Samples();
            for (int round = 0; round < ROUNDS; round++) {
                firstCommands(local, 5, inLocal);
                firstCommands(image, 1, inImage);
            }
            Sandbox sandbox = local.conversation("warm");
            var warm = new Samples();
            Samples.warmUp(2000, () -> Tools.run(sandbox, "true"));
            warm.take(1000, () -> Tools.run(sandbox, "true"));

            report.figure("Warm true, local, median", warm.median(), "ms");
            report.figure("First command of a conversation, local, median", inLocal.median(), "ms");
            report.figure("First command of a conversation, image:, median", inImage.median(), "ms");
            report.atLeast("image: / local", inImage.median() / inLocal.median(), 10);
        }
    }

    /** Times the first command of new conversations, and removes them. */
    static void firstCommands(Sandboxes sandboxes, int count, Samples samples) throws Exception {
        for (int i = 0; i < count; i++) {
            String id = Hex.random(6);
            samples.take(1, () -> Tools.run(sandboxes.conversation(id), "true"));
            sandboxes.conversation(id).remove();
        }
    }
}
