package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.Snapshots;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.snapshot.ChunkReader;
import dev.mikan.internal.store.snapshot.DamagedException;
import dev.mikan.internal.store.snapshot.Manifest;
import dev.mikan.internal.store.snapshot.SavedState;
import dev.mikan.internal.store.snapshot.StoredSnapshots;
import dev.mikan.internal.util.SnapshotText;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * Puts a snapshot in the place of a conversation's present. All that is slow or needs room happens first, beside the live
 * trees. One small file then decides the restore, and the rest is renaming.
 */
public final class Restorer {
    private Restorer() {}

    /**
     * Returns notices. The caller holds both of the conversation's locks.
     *
     * @param stopSandbox is run only if there is such a snapshot
     */
    public static List<String> restore(
            SnapshotContext context, Conversation conversation, String name, Runnable stopSandbox, StopSignal stop) {
        new Recovery(context).run(conversation);
        SavedState wanted = new SnapshotKeeper(context, conversation).find(name);
        stopSandbox.run();
        var notices = new ArrayList<String>();
        RecoveryNote note = RecoveryNote.plain(context.where());
        try (var work =
                new SnapshotWork(context, conversation, context.store().settingsForUpkeep(conversation), stop)) {
            work.begin(note);
            try {
                prepareAndCommit(work, wanted, notices);
                Recovery.finish(work, note);
                return notices;
            } finally {
                work.cleanUp();
            }
        }
    }

    private static void prepareAndCommit(SnapshotWork work, SavedState wanted, List<String> notices) {
        try {
            String system = usableSystem(work, work.key(), wanted, notices);
            SavedState present = StateSaver.save(work, Snapshots.BEFORE_RESTORE, Optional::empty)
                    .saved();
            BitSet unchanged =
                    present.snapshot().consistent() ? findUnchanged(work.stored, wanted, present) : new BitSet();
            try {
                build(work, work.stored, wanted, unchanged);
            } catch (IOException e) {
                if (unchanged.isEmpty() || e instanceof DamagedException) {
                    throw e;
                }
                // Not every file can be linked, and not on every file system.
                work.dropHelper();
                build(work, work.stored, wanted, new BitSet());
            }
            var all = new ArrayList<>(work.stored.list());
            all.removeIf(saved -> saved.name().equals(Snapshots.BEFORE_RESTORE));
            all.add(present);
            commit(work, all, system);
        } catch (IOException e) {
            throw work.failure("restore " + Text.quoted(wanted.name()), e, "The files are as they were.");
        }
    }

    private static BitSet findUnchanged(StoredSnapshots stored, SavedState wanted, SavedState present)
            throws IOException {
        try (Manifest next = stored.openManifest(wanted.id(), wanted.checksum());
                Manifest live = stored.openManifest(present.id(), present.checksum())) {
            return UnchangedFiles.find(next, live);
        }
    }

    static void build(SnapshotWork work, StoredSnapshots source, SavedState wanted, BitSet unchanged)
            throws IOException {
        try (Manifest manifest = source.openManifest(wanted.id(), wanted.checksum());
                ChunkReader chunks = source.readChunks()) {
            work.staging().build(manifest, chunks, unchanged);
        }
    }

    static void commit(SnapshotWork work, List<SavedState> all, String system) throws IOException {
        work.progress.step("Committing");
        work.ignoreCancel();
        work.stored.commitRestore(all, system);
    }

    /** The id of the system that {@code work}'s conversation is to have, or empty for the image's own. */
    static String usableSystem(SnapshotWork work, String owner, SavedState wanted, List<String> notices) {
        if (!wanted.snapshot().consistent()) {
            notices.add(SnapshotText.MAY_BE_INCONSISTENT);
        }
        if (!wanted.hasSystem()) {
            return "";
        }
        Optional<String> obstacle = work.systems()
                .map(systems -> systems.whyUnusable(owner, wanted.id(), work.spec()))
                .orElse(Optional.of("this mode has no containers"));
        obstacle.ifPresent(reason -> notices.add("Only the directory and the home were brought back, because " + reason
                + ". Install again what was installed elsewhere."));
        return obstacle.isPresent() ? "" : wanted.id();
    }
}
