package dev.mikan.bench;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import java.nio.file.Path;
import java.util.Map;

/** A warm command in {@code image:}, beside the least that any command can cost: one local fork and exec. */
final class FloorScenario implements Scenario {
    private static final int BATCH = 200;

    /** A shell starts them, because a JVM adds a helper process to each. */
    private static final String LOCAL = "i=0; while [ $((i += 1)) -le " + BATCH + " ]; do /bin/true; done";

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (Sandboxes sandboxes =
                Tools.sandboxes("image:" + Tools.DEBIAN, scratch).open()) {
            Sandbox sandbox = sandboxes.conversation("bench");
            sandbox.vault().putEnv(Map.of("GH_TOKEN", Hex.random(20), "API_KEY", Hex.random(32)));
            Samples.Work run = () -> Tools.run(sandbox, "true");
            // The JVM compiles on one of the cores for the first 14,000 commands or so.
            Samples.warmUp(6000, run);
            report.figure("Library / local process, while the JVM compiles", compare(run, report), "");
            Samples.warmUp(12_000, run);
            report.atMost("Library / local process, once it has", compare(run, report), 2.2);
        }
    }

    private static double compare(Samples.Work run, Report report) throws Exception {
        var library = new Samples();
        var batches = new Samples();
        for (int round = 0; round < 20; round++) {
            library.take(BATCH, run);
            batches.take(1, () -> Tools.run("sh", "-c", LOCAL));
        }
        double local = batches.median() / BATCH;
        report.figure("Warm true, library, median", library.median(), "ms");
        report.figure("Local process, started by a shell", local, "ms");
        return library.median() / local;
    }
}
