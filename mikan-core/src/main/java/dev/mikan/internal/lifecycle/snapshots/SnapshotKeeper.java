package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.snapshot.SavedState;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Makes, lists and deletes one conversation's snapshots. To change them, the caller holds its transition lock. */
public record SnapshotKeeper(SnapshotContext context, Conversation conversation) {
    public static void checkName(String name) {
        if (!name.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,63}")) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(name) + " is not a snapshot's name. Use up to 64 letters, digits, '.', '_' and '-', and"
                            + " begin with a letter or a digit.");
        }
    }

    public List<SavedState> list() {
        return context.stored(conversation).list();
    }

    public SavedState find(String name) {
        List<SavedState> all = list();
        return all.stream()
                .filter(saved -> saved.name().equals(name))
                .findFirst()
                .orElseThrow(() -> missing(name, all));
    }

    public static MikanException missing(String name, List<SavedState> all) {
        return new MikanException(
                Kind.NOT_FOUND,
                "There is no snapshot " + Text.quoted(name) + ". "
                        + (all.isEmpty()
                                ? "This conversation has none."
                                : all.stream()
                                        .map(SavedState::name)
                                        .collect(Collectors.joining(", ", "Choose one of ", "."))));
    }

    /**
     * Takes a snapshot.
     *
     * @param quiet keeps commands out for as long as its result is open, unless one is running
     */
    public Snapshot create(Optional<String> wanted, Supplier<Optional<Held>> quiet, StopSignal stop) {
        new Recovery(context).run(conversation);
        Settings settings = context.store().settingsForUpkeep(conversation);
        var all = new ArrayList<>(list());
        String name = chooseName(wanted, all.stream().map(SavedState::name).toList(), settings.maxSnapshots());
        try (var work = new SnapshotWork(context, conversation, settings, stop)) {
            work.begin(RecoveryNote.plain(context.where()));
            try {
                StateSaver.Result result = StateSaver.save(work, name, quiet);
                all.add(result.saved());
                work.progress.step("Recording the snapshot");
                work.stored.writeList(all);
                if (result.exact()) {
                    work.leftNoGarbage();
                }
                return result.saved().snapshot();
            } catch (IOException e) {
                throw work.failure("take the snapshot", e, "Nothing was changed.");
            } finally {
                work.cleanUp();
            }
        }
    }

    private static String chooseName(Optional<String> wanted, List<String> taken, int maxSnapshots) {
        if (wanted.equals(Optional.of(Snapshots.BEFORE_RESTORE))) {
            throw new MikanException(
                    Kind.INVALID, "The name before-restore is for what a restore replaces. Choose another.");
        }
        if (wanted.filter(taken::contains).isPresent()) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "There is already a snapshot " + Text.quoted(wanted.get())
                            + ". Choose another name, or delete it.");
        }
        long counted = taken.stream()
                .filter(name -> !name.equals(Snapshots.BEFORE_RESTORE))
                .count();
        if (counted >= maxSnapshots) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    "This conversation has " + counted + " snapshots, and sandbox.maxSnapshots allows " + maxSnapshots
                            + ". Delete one with mikan snapshot rm NAME, or raise that setting.");
        }
        // Past the highest, so that the numbers stay in the order of time.
        long highest = taken.stream()
                .filter(name -> name.matches("snapshot-[0-9]{1,15}"))
                .mapToLong(name -> Long.parseLong(name.substring("snapshot-".length())))
                .max()
                .orElse(0);
        return wanted.orElseGet(() -> LongStream.iterate(highest + 1, number -> number + 1)
                .mapToObj(number -> "snapshot-" + number)
                .filter(name -> !taken.contains(name))
                .findFirst()
                .orElseThrow());
    }

    public void delete(String name) {
        new Recovery(context).run(conversation);
        SavedState saved = find(name);
        try (var work = new SnapshotWork(
                context, conversation, context.store().settingsForUpkeep(conversation), new StopSignal())) {
            try {
                work.begin(RecoveryNote.plain(context.where()));
            } catch (MikanException diskIsFull) {
                // Deleting is the cure for that. If it is interrupted, the next deletion or restore collects the rest.
            }
            try {
                work.stored.delete(saved);
            } catch (IOException e) {
                throw work.failure("delete the snapshot", e, "It is still there.");
            } finally {
                work.cleanUp();
            }
        }
    }
}
