package dev.mikan.spi;

import dev.mikan.Capability;
import dev.mikan.Limits;
import dev.mikan.Usage;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The sandboxes that a back end manages: containers, pods or namespaces. The engine is the truth about them.
 *
 * <p>The lifecycle decides when; a back end knows only how. Changes to one conversation's machine never overlap, even
 * across processes. mikan may be killed between any two steps, so each method finishes or undoes what an earlier call
 * left half done. All of them see only what carries this state directory's instance label.
 */
public interface Machines {
    /** The image that the mode string names, which comes back as {@link MachineSpec#image()} unless a setting names another. */
    default String defaultImage() {
        return "";
    }

    Optional<Machine> find(String key);

    List<Machine> list();

    /** The keys of the running machines. Worth overriding where that is cheaper than {@link #list()}. */
    default Set<String> runningKeys() {
        return list().stream().filter(Machine::running).map(Machine::key).collect(Collectors.toSet());
    }

    /**
     * Makes the machine run as the spec says, limits included: creates it, or starts a stopped one that has no drift.
     * Returns when shells can be opened.
     */
    Machine start(MachineSpec spec);

    /**
     * Why this machine cannot serve the spec: its image, mounts, user or network differ. Of several reasons, give an
     * unsafe one. Limits are no drift.
     */
    Optional<Drift> drift(Machine machine, MachineSpec spec);

    /** Swaps the machine for a new running one with the same home. If that fails, the old one stays as it was. */
    Machine replace(Machine old, MachineSpec spec);

    /** Changes a running machine's limits with no restart. If that fails, the old limits stay. */
    Machine resize(Machine machine, Limits limits);

    /** Stops the machine and gives back its network. Nothing happens if it is stopped or absent. */
    void stop(String key);

    /** Removes the machine. The conversation's files and home stay, unless {@code purge} is set. */
    void remove(String key, boolean purge);

    /** Called in a purge, after {@link #remove}: makes what commands wrote on the host deletable for mikan's user. */
    default void reclaimFiles(Placement placement) {}

    /**
     * Needed with {@link Capability#SNAPSHOTS}. It must work whatever state the machine is in, and with none.
     *
     * @param scratch a private directory on the host, which only this conversation's accesses use
     */
    default FileAccess accessFiles(MachineSpec spec, Path scratch) {
        throw new UnsupportedOperationException("This mode has no snapshots.");
    }

    /** Present where a snapshot also holds the changes to the machine's own file system. */
    default Optional<SavedSystems> savedSystems() {
        return Optional.empty();
    }

    /** Present where machines can be started ahead of their conversations. */
    default Optional<Spares> spares() {
        return Optional.empty();
    }

    /** The most that one machine can be given. A part is empty when it is not known. */
    Limits capacity();

    Optional<Usage> usage(Machine machine);

    /** The disk that the changes to the machine's own file system take, running or not. It is 0 if there is no machine. */
    default long systemBytes(String key) {
        return 0;
    }

    /** Whether each mikan process has machines of its own, which end with it. */
    default boolean arePerProcess() {
        return false;
    }

    /**
     * Where each mikan process has machines of its own: the keys that have a running one in another process. The other
     * methods do not see those machines.
     */
    default Set<String> runningElsewhere() {
        return Set.of();
    }

    /** One of the machines that {@link #runningElsewhere} stands for. */
    default Optional<Machine> findElsewhere(String key) {
        return Optional.empty();
    }

    /** Stops this key's machines in other mikan processes, or throws. No command is running in them. */
    default void stopElsewhere(String key) {}

    /** The keys for which {@link #tidy} has work. */
    default Set<String> untidy() {
        return Set.of();
    }

    /** Clears what a crash or an outside stop left behind for this key, such as a network with no running machine. */
    default void tidy(String key) {}
}
