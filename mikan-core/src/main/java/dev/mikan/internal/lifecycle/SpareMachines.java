package dev.mikan.internal.lifecycle;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.ConversationId;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.SpareKeys;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Spares;
import java.io.IOException;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * Starts, hands over and discards single spares. {@link SparePool} decides when.
 *
 * <p>A spare's home and credentials directory are in {@code STATE/spares/KEY}, which is made first and deleted last. Its
 * directory is {@code WORKSPACE/.mikan-KEY}. Its process holds the lock {@code spare:KEY} until it is claimed or discarded, so
 * a spare whose lock is free was left by a crash. Whoever starts, claims or discards one holds its transition lock.
 *
 * <p>A claim that is cut short leaves the conversation with some of the empty directories, and with no machine. It then
 * starts cold.
 */
final class SpareMachines {
    private final Machines machines;
    private final Spares backend;
    private final MachinePlanner planner;
    private final Store store;
    private final Workspace workspace;
    private final SandboxLocks locks;
    private final Path root;

    SpareMachines(Machines machines, Spares backend, MachinePlanner planner, Store store, Workspace workspace) {
        this.machines = machines;
        this.backend = backend;
        this.planner = planner;
        this.store = store;
        this.workspace = workspace;
        this.locks = new SandboxLocks(store.locks());
        this.root = store.state().root().resolve("spares");
    }

    Spare start(Settings settings, boolean temporary) {
        store.state().prepare();
        String key = "spare--" + Hex.random(6);
        Path own = root.resolve(key);
        var placement = new Placement(
                temporary ? ConversationId.temporary() : new ConversationId(key),
                key,
                directoryName(key),
                own.resolve("home"),
                own.resolve("credentials"));
        WorkspaceMount mount = temporary ? WorkspaceMount.PRIVATE : settings.workspaceMount();
        var notices = new CopyOnWriteArrayList<String>();
        Held owner = store.locks().exclusive("spare:" + key);
        try (Held transition = locks.transition(key)) {
            PrivateFiles.createDirectories(own);
            Limits limits = planner.limits(Limits.NONE, settings, notice -> {});
            MachineSpec spec = planner.spec(placement, settings, mount, limits, notices::add);
            String sources = workspace.identity(placement, mount);
            return new Spare(spec, backend.start(spec), owner, settings, mount, sources, notices);
        } catch (RuntimeException | Error e) {
            try (owner) {
                var unused = tryDiscard(key);
            }
            throw e;
        }
    }

    private static String directoryName(String key) {
        return ".mikan-" + key;
    }

    private List<Path> directories(Placement placement) {
        return List.of(workspace.root().resolve(placement.directoryName()), placement.home(), placement.credentials());
    }

    /** Whether nothing is at the places that a spare's directories would take. */
    boolean isNew(Placement conversation) {
        return conversation.guestName().equals(conversation.directoryName())
                && directories(conversation).stream().allMatch(path -> Files.notExists(path, NOFOLLOW_LINKS));
    }

    /** Whether it still runs, with the files that the host has at its paths. It asks no engine. */
    boolean looksUsable(Spare spare) {
        return spare.started().shells().connected()
                && workspace.identity(spare.spec().placement(), spare.mount()).equals(spare.sources());
    }

    /** Like {@link #looksUsable}, and it also finds what only the engine knows, such as a tag that moved. */
    boolean isUsable(Spare spare) {
        return looksUsable(spare)
                // A conversation that sees the whole workspace can write there.
                && PrivateFiles.entries(directories(spare.spec().placement()).getFirst())
                        .isEmpty()
                && machines.drift(spare.started().machine(), spare.spec()).isEmpty();
    }

    /** Gives nothing if the spare turns out to be of no use. The caller discards it then, and also if this throws. */
    Optional<Spares.Started> claim(Spare spare, Placement target, DesiredState desired, Consumer<String> notices) {
        try (Held transition = locks.transition(spare.key())) {
            if (!isUsable(spare)) {
                return Optional.empty();
            }
            List<Path> from = directories(spare.spec().placement());
            List<Path> to = directories(target);
            for (int i = 0; i < from.size(); i++) {
                rename(from.get(i), to.get(i));
            }
            if (!workspace.identity(target, spare.mount()).equals(spare.sources())) {
                return Optional.empty();
            }
            Limits limits = planner.limits(Limits.NONE, desired.settings(), notices);
            MachineSpec spec = planner.spec(target, desired.settings(), desired.mount(), limits, notices);
            var claimed = new Spares.Started(
                    backend.claim(spare.spec(), spec), spare.started().shells());
            spare.notices().forEach(notices);
            var unused = root.resolve(spare.key()).toFile().delete();
            spare.owner().close();
            return Optional.of(claimed);
        }
    }

    private static void rename(Path from, Path to) {
        try {
            PrivateFiles.createDirectories(requireNonNull(to.getParent()));
            Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
        } catch (AtomicMoveNotSupportedException e) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    Text.line(String.valueOf(to.getParent()))
                            + " is on another file system than the state directory. Keep them on one.",
                    e);
        } catch (IOException e) {
            throw PrivateFiles.failure("rename", from, e);
        }
    }

    /** What cannot be removed now, as while the engine is down, is left for {@link #discardAbandoned}. */
    void discard(Spare spare) {
        try (Held owner = spare.owner()) {
            spare.started().shells().close();
            var unused = tryDiscard(spare.key());
        }
    }

    /** Discards every process's spares, and returns whether there were any. Their owners notice that the shells have ended. */
    boolean discardAll() {
        boolean any = false;
        for (String key : SpareKeys.in(root)) {
            any |= tryDiscard(key);
        }
        return any;
    }

    void discardAbandoned() {
        Set<String> keys = SpareKeys.in(root);
        keys.addAll(backend.keys());
        for (String key : keys) {
            try (Held owner =
                    store.locks().tryExclusive("spare:" + key, Duration.ZERO).orElse(null)) {
                if (owner != null) {
                    var unused = tryDiscard(key);
                }
            }
        }
    }

    private boolean tryDiscard(String key) {
        try (Held transition = locks.transition(key)) {
            backend.discard(key);
            PrivateFiles.delete(workspace.root().resolve(directoryName(key)));
            PrivateFiles.delete(root.resolve(key));
            return true;
        } catch (MikanException e) {
            return false;
        }
    }
}
