package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.snapshot.DamagedException;
import dev.mikan.internal.store.snapshot.SavedState;
import dev.mikan.internal.store.snapshot.StoredSnapshots;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.SavedSystems;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One piece of work on one conversation's snapshots or files. The caller holds the conversation's transition lock.
 *
 * <p>A note on disk marks the work as unfinished. However the work ends, by a failure or with its process, {@link #finish} and
 * {@link #cleanUp} bring the conversation to the old state or the new one, whole.
 */
final class SnapshotWork implements AutoCloseable {
    final SnapshotContext context;
    final Conversation conversation;
    final StoredSnapshots stored;
    final ProgressReporter progress;

    private final Settings settings;
    private StopSignal stop;
    private @Nullable FileAccess access;
    private @Nullable TreeHelper helper;

    /** What {@link #cleanUp} must look for. */
    private boolean mayHaveStaging;

    private boolean mayHaveGarbage = true;

    SnapshotWork(SnapshotContext context, Conversation conversation, Settings settings, StopSignal stop) {
        this.context = context;
        this.conversation = conversation;
        this.settings = settings;
        this.stop = stop;
        this.stored = context.stored(conversation);
        this.progress = new ProgressReporter(conversation.key(), context.events());
    }

    String key() {
        return conversation.key();
    }

    MachineSpec spec() {
        return context.specs().apply(conversation, settings);
    }

    Optional<SavedSystems> systems() {
        return context.machines().savedSystems();
    }

    /** Call it before anything is stored. */
    void begin(RecoveryNote note) {
        context.store().state().raiseFormat();
        // What earlier work could not clear away is this work's to clear now.
        mayHaveStaging = stored.unfinished().isPresent();
        stored.markUnfinished(note.format());
        progress.step("Preparing");
    }

    FileAccess access() {
        if (access == null) {
            access = context.machines().accessFiles(spec(), stored.directory());
        }
        return access;
    }

    TreeHelper helper() throws IOException {
        if (helper == null) {
            helper = TreeHelper.open(access(), stop);
        }
        return helper;
    }

    /** Call it after a failure that leaves the helper of no use. */
    void dropHelper() {
        if (helper != null) {
            helper.close();
            helper = null;
        }
    }

    Staging staging() throws IOException {
        mayHaveStaging = true;
        return new Staging(access(), helper(), key(), progress);
    }

    /** Saves {@link #cleanUp} from reading every manifest. */
    void leftNoGarbage() {
        mayHaveGarbage = mayHaveStaging;
    }

    /** From here on the work cannot be cancelled. It throws if it has been. */
    void ignoreCancel() throws IOException {
        dropHelper();
        if (stop.reason().isPresent()) {
            throw new IOException("it was cancelled");
        }
        stop = new StopSignal();
    }

    /** Carries out a restore that has been committed. */
    void finish(RecoveryNote note) throws IOException {
        progress.step("Switching to the restored state");
        conversation.update(note::applyTo);
        staging().swap();
        progress.step("Switching to the restored system");
        Optional<String> system = stored.committedRestore().filter(id -> !id.isEmpty());
        systems().ifPresent(systems -> systems.use(key(), system));
        conversation.touch(context.clock().instant());
        progress.step("Recording the restore");
        stored.finishRestore();
    }

    /** Deletes what neither a listed snapshot nor the live state needs. What it cannot delete is left for the next try. */
    void cleanUp() {
        stop = new StopSignal();
        dropHelper();
        try {
            if (stored.committedRestore().isPresent()) {
                return;
            }
            progress.step("Cleaning up");
            if (mayHaveGarbage) {
                // First, since on a full disk a helper may have no room to start.
                stored.collectGarbage();
                systems()
                        .ifPresent(systems -> systems.keepOnly(
                                key(),
                                stored.list().stream().map(SavedState::id).collect(Collectors.toSet())));
            }
            if (mayHaveStaging) {
                progress.step("Deleting the replaced files");
                staging().clear();
            }
            closeAccess();
            stored.markFinished();
        } catch (IOException | MikanException e) {
            context.events()
                    .accept(new Event.Warning("Could not clear away what work on the snapshots of " + key() + " left: "
                            + Text.clause(e) + ". It is tried again later."));
        }
    }

    /** Like {@link #cleanUp}, after work of which nothing is known. */
    void cleanUpEverything() {
        mayHaveStaging = true;
        cleanUp();
    }

    /**
     * @param action follows "Could not"
     * @param state says what became of the conversation
     */
    MikanException failure(String action, IOException cause, String state) {
        String fix = cause instanceof DamagedException
                ? "Put that file back from a backup, or use another snapshot."
                : "Check the free space and the permissions, and try again.";
        return stop.reason().isPresent()
                ? new MikanException(Kind.UNAVAILABLE, "Could not " + action + ": it was cancelled. " + state, cause)
                : new MikanException(
                        Kind.STORAGE,
                        "Could not " + action + ": " + Text.clause(cause) + ". " + state + " " + fix,
                        cause);
    }

    private void closeAccess() {
        dropHelper();
        if (access != null) {
            access.close();
            access = null;
        }
    }

    @Override
    public void close() {
        progress.close();
        closeAccess();
    }
}
