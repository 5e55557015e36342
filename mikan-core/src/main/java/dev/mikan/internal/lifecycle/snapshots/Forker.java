package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.snapshot.SavedState;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Makes a new conversation by restoring another's state into it. The caller holds the original's transition lock, and both
 * of the fork's locks.
 */
public record Forker(SnapshotContext context, Conversation original, Conversation fork, StopSignal stop) {
    public static MikanException inUse(Conversation fork, String how) {
        return new MikanException(
                MikanException.Kind.CONFLICT,
                "The conversation " + Text.quoted(fork.id().value()) + " " + how
                        + ", and a fork replaces nothing. Choose another id, or purge that one.");
    }

    /**
     * Returns notices.
     *
     * @param snapshot empty for the present
     * @param quiet keeps commands out of the original for as long as its result is open, unless one is running
     */
    public List<String> run(Optional<String> snapshot, Supplier<Optional<Held>> quiet) {
        new Recovery(context).run(original);
        new Recovery(context).run(fork);
        if (fork.lastUse().isPresent() || !context.stored(fork).list().isEmpty()) {
            throw inUse(fork, "has been used");
        }
        Settings settings = context.store().settings(original);
        if (snapshot.isPresent()) {
            return copy(new SnapshotKeeper(context, original).find(snapshot.get()), settings);
        }
        try (var work = new SnapshotWork(context, original, settings, stop)) {
            work.begin(RecoveryNote.plain(context.where()));
            try {
                SavedState present = StateSaver.save(work, "present", quiet).saved();
                work.progress.close();
                return copy(present, settings);
            } catch (IOException e) {
                throw work.failure("fork", e, "Nothing was changed.");
            } finally {
                work.cleanUp();
            }
        }
    }

    private List<String> copy(SavedState saved, Settings settings) {
        var notices = new ArrayList<String>();
        var note =
                new RecoveryNote(Optional.of(original.placement().guestName()), settings.template(), context.where());
        try (var work = new SnapshotWork(context, fork, settings, stop)) {
            work.begin(note);
            try {
                if (!work.helper().isEmpty(work.access().directory())) {
                    throw inUse(fork, "has files");
                }
                String system = Restorer.usableSystem(work, original.key(), saved, notices);
                Restorer.build(work, context.stored(original), saved, new BitSet());
                if (!system.isEmpty()) {
                    work.systems().orElseThrow().share(original.key(), system, fork.key());
                }
                fork.update(facts -> facts.inheritingLimit(original.facts()));
                Restorer.commit(work, List.of(), system);
                Recovery.finish(work, note);
                return notices;
            } catch (IOException e) {
                throw work.failure("fork", e, "Nothing was changed.");
            } finally {
                work.cleanUp();
            }
        }
    }
}
