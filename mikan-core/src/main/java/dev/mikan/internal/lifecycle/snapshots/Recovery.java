package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.snapshot.StoredSnapshots;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Finishes a restore that was decided, and clears away all other {@link SnapshotWork} that did not end. */
public record Recovery(SnapshotContext context) {
    /** The keys that {@link #run} has work for. */
    public List<String> keys() {
        return PrivateFiles.entries(context.store().state().snapshots()).stream()
                .filter(directory -> new StoredSnapshots(directory)
                        .unfinished()
                        .filter(note -> RecoveryNote.parse(note).where().equals(context.where()))
                        .isPresent())
                .map(directory -> directory.getFileName().toString())
                .toList();
    }

    /** Throws if the conversation's files are not whole afterwards. The caller holds its transition lock. */
    public void run(Conversation conversation) {
        StoredSnapshots stored = context.stored(conversation);
        Optional<RecoveryNote> found = stored.unfinished().map(RecoveryNote::parse);
        boolean committed = stored.committedRestore().isPresent();
        RecoveryNote note = found.orElse(RecoveryNote.plain(context.where()));
        if (!note.where().equals(context.where())) {
            if (committed) {
                throw new MikanException(
                        MikanException.Kind.CONFLICT,
                        "A restore of " + conversation.key() + " was interrupted in " + Text.line(note.where())
                                + ", and only there can it be finished. Run any command in that mode and workspace.");
            }
            return;
        }
        if (committed) {
            conversation.update(note::applyTo);
        } else if (found.isEmpty()) {
            return;
        }
        try (var work = new SnapshotWork(
                context, conversation, context.store().settingsForUpkeep(conversation), new StopSignal())) {
            if (committed) {
                finish(work, note);
            }
            work.cleanUpEverything();
        }
    }

    static void finish(SnapshotWork work, RecoveryNote note) {
        try {
            work.finish(note);
        } catch (IOException e) {
            throw work.failure(
                    "finish the restore of " + work.key(), e, "Nothing is lost, and the next use tries again.");
        }
    }
}
