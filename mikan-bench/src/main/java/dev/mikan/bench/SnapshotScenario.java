package dev.mikan.bench;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;

/** Snapshots and restores of a large tree, beside {@code cp -a} of the same tree. */
final class SnapshotScenario implements Scenario {
    private static final int FILES = 20_000;
    private static final int FILES_PER_DIRECTORY = 50;
    private static final int MEAN_BYTES = 10_000;

    private final String mode;

    private static final class Times {
        final Samples copy = new Samples();
        final Samples first = new Samples();
        final Samples second = new Samples();
        final Samples undoOne = new Samples();
        final Samples undoAll = new Samples();
        double growthPercent;
    }

    SnapshotScenario(String mode) {
        this.mode = mode;
    }

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (Sandboxes sandboxes = Tools.sandboxes(mode, scratch).sweep(false).open()) {
            var unusedWarmUp = measure(sandboxes, scratch, FILES, 1);
            Times usual = measure(sandboxes, scratch, FILES, 5);
            double copy = usual.copy.median();
            report.figure("cp -a of 20,000 files, 200 MB", copy, "ms");
            report.figure("First snapshot, " + mode, usual.first.median(), "ms");
            report.figure("Snapshot after one changed file", usual.second.median(), "ms");
            report.figure("Restore after one changed file", usual.undoOne.median(), "ms");
            report.figure("Restore after all files were deleted", usual.undoAll.median(), "ms");
            report.atMost("First snapshot / cp -a", usual.first.median() / copy, 2);
            report.atMost("Restore after one changed file / cp -a", usual.undoOne.median() / copy, 2);
            report.atMost("Restore after all files were deleted / cp -a", usual.undoAll.median() / copy, 2);
            report.atLeast("cp -a / snapshot after one changed file", copy / usual.second.median(), 3);
            report.atMost("Disk that this snapshot adds, in percent", usual.growthPercent, 5);

            Times large = measure(sandboxes, scratch, 10 * FILES, 3);
            report.figure("200,000 files, 2 GB / 20,000: cp -a", large.copy.median() / copy, "");
            compare(report, "first snapshot", large.first, usual.first);
            compare(report, "snapshot after one changed file", large.second, usual.second);
            compare(report, "restore after one changed file", large.undoOne, usual.undoOne);
            compare(report, "restore after all files were deleted", large.undoAll, usual.undoAll);
            report.atMost("Heap limit, in MiB", (double) (Runtime.getRuntime().maxMemory() >> 20), 128);
        }
    }

    private static void compare(Report report, String what, Samples large, Samples usual) {
        report.atMost("200,000 files, 2 GB / 20,000: " + what, large.median() / usual.median(), 12);
    }

    private static Times measure(Sandboxes sandboxes, Path scratch, int files, int rounds) throws Exception {
        var times = new Times();
        Path tree = scratch.resolve("workspace/tree");
        Path stored = scratch.resolve("state/snapshots");
        for (int round = 0; round < rounds; round++) {
            Sandbox sandbox = sandboxes.conversation("tree");
            sandbox.warm();
            makeTree(tree, files);
            String digest = digest(tree);
            // The copies stay to the end: on ext4, making files soon after others were deleted is slower.
            Path copy = Files.createTempDirectory(scratch, "copy").resolve("tree");
            timeOnQuietDisk(times.copy, () -> Tools.run("cp", "-a", tree.toString(), copy.toString()));
            // cp began with a tree that had just been read. The kernel may have dropped a large one from memory since.
            Tools.run("sync");
            Tools.check(digest(tree).equals(digest), "the tree changed");
            timeOnQuietDisk(times.first, () -> sandbox.snapshots().create("first"));
            double before = kibibytes(stored);
            Tools.run(sandbox, "echo changed >> 0/0/0");
            timeOnQuietDisk(times.second, () -> sandbox.snapshots().create("second"));
            times.growthPercent = Math.max(times.growthPercent, 100 * (kibibytes(stored) - before) / before);
            timeOnQuietDisk(times.undoOne, () -> sandbox.snapshots().restore("first"));
            Tools.check(digest(tree).equals(digest), "the restored tree differs");
            Tools.run(sandbox, "rm -rf ./*");
            timeOnQuietDisk(times.undoAll, () -> sandbox.snapshots().restore("first"));
            Tools.check(digest(tree).equals(digest), "the restored tree differs");
            sandbox.purge();
        }
        return times;
    }

    /** So that no work pays for writing out what the one before it left in memory. */
    private static void timeOnQuietDisk(Samples samples, Samples.Work work) throws Exception {
        Tools.run("sync");
        samples.take(1, work);
    }

    /** Random bytes, so that no two files share anything. */
    private static void makeTree(Path top, int files) throws IOException {
        var random = new SplittableRandom(1);
        for (int file = 0; file < files; file++) {
            int directory = file / FILES_PER_DIRECTORY;
            var content = new byte[random.nextInt(2 * MEAN_BYTES)];
            random.nextBytes(content);
            Files.write(
                    Files.createDirectories(top.resolve(directory / 20 + "/" + directory))
                            .resolve("" + file),
                    content);
        }
    }

    private static String digest(Path tree) throws IOException, InterruptedException {
        return Tools.run("sh", "-c", "tar -C \"$0\" --sort=name -cf - . | cksum", tree.toString());
    }

    private static long kibibytes(Path tree) throws IOException, InterruptedException {
        return Long.parseLong(Tools.run("du", "-sk", tree.toString()).split("\\s", 2)[0]);
    }
}
