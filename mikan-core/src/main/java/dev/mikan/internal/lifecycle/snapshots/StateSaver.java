package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.Snapshot;
import dev.mikan.internal.lifecycle.snapshots.TreeSaver.Pass;
import dev.mikan.internal.store.snapshot.ChunkWriter;
import dev.mikan.internal.store.snapshot.DamagedException;
import dev.mikan.internal.store.snapshot.Manifest;
import dev.mikan.internal.store.snapshot.NewFile;
import dev.mikan.internal.store.snapshot.SavedState;
import dev.mikan.internal.store.snapshot.TreeRecord;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Machine;
import dev.mikan.spi.SavedSystems;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Saves a conversation's present, while its commands may go on.
 *
 * <p>A pass in which nothing changed has read one moment. Otherwise another pass reads what changed, a few times over. A file
 * that is open for writing can change with no trace, so it is trusted only when two passes read the same.
 */
final class StateSaver {
    private static final int MAX_PASSES = 4;

    /** After this long, a tree that is still changing gets no further pass beyond the second. */
    private static final Duration SETTLING_TIME = Duration.ofSeconds(10);

    /** @param exact whether it took one pass, so that every stored chunk is needed */
    record Result(SavedState saved, boolean exact) {}

    private final SnapshotWork work;
    private final String id = Hex.random(8);

    private StateSaver(SnapshotWork work) {
        this.work = work;
    }

    /**
     * The result is stored, but not listed.
     *
     * @param quiet keeps commands out for as long as its result is open, unless one is running
     */
    static Result save(SnapshotWork work, String name, Supplier<Optional<Held>> quiet) throws IOException {
        return new StateSaver(work).save(name, quiet);
    }

    private Result save(String name, Supplier<Optional<Held>> quiet) throws IOException {
        TreeHelper helper = work.helper();
        helper.begin();
        Optional<SavedSystems.Saved> system = work.systems().flatMap(systems -> saveSystem(systems, quiet));
        boolean systemMatches = system.map(SavedSystems.Saved::atOneMoment).orElse(true);

        long start = System.nanoTime();
        try (ChunkWriter chunks = work.stored.writeChunks()) {
            Pass pass = pass(chunks, newestManifest());
            boolean settled = pass.doubts() == 0;
            int passes = 1;
            while (!settled
                    && passes < MAX_PASSES
                    && (passes == 1 || System.nanoTime() - start < SETTLING_TIME.toNanos())) {
                if ((pass.doubts() & TreeRecord.CHANGED) != 0) {
                    helper.begin();
                    // The files are now from a later moment than the system.
                    systemMatches &= system.isEmpty() || !isRunning();
                }
                Pass next = pass(chunks, work.stored.openManifest(id, pass.checksum()));
                settled = next.doubts() == 0
                        || (next.doubts() == TreeRecord.OPEN_FOR_WRITING && next.checksum() == pass.checksum());
                pass = next;
                passes++;
            }
            var snapshot = new Snapshot(
                    name,
                    work.context.clock().instant().truncatedTo(ChronoUnit.MILLIS),
                    pass.bytes() + system.map(SavedSystems.Saved::bytes).orElse(0L),
                    settled && systemMatches);
            return new Result(new SavedState(snapshot, id, pass.checksum(), system.isPresent()), passes == 1);
        }
    }

    /** A pause would make a running command look stuck, so only a sandbox with none is paused. */
    private Optional<SavedSystems.Saved> saveSystem(SavedSystems systems, Supplier<Optional<Held>> quiet) {
        work.progress.step("Saving the system");
        try (Held noCommand = quiet.get().orElse(null)) {
            return systems.save(work.key(), id, noCommand != null);
        }
    }

    private boolean isRunning() {
        return work.context.machines().find(work.key()).filter(Machine::running).isPresent();
    }

    private @Nullable Manifest newestManifest() throws IOException {
        List<SavedState> all = work.stored.list();
        try {
            return all.isEmpty()
                    ? null
                    : work.stored.openManifest(all.getLast().id(), all.getLast().checksum());
        } catch (DamagedException e) {
            // Then every file is read.
            return null;
        }
    }

    /** Closes {@code earlier}. */
    private Pass pass(ChunkWriter chunks, @Nullable Manifest earlier) throws IOException {
        try (earlier;
                NewFile manifest = work.stored.newManifest(id)) {
            return TreeSaver.save(work.access(), work.helper(), chunks, earlier, manifest, work.progress);
        }
    }
}
