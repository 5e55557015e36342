package dev.mikan.spi;

import dev.mikan.Capability;
import dev.mikan.Finding;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One mode, opened. Safe for use from many threads. */
public interface Backend extends AutoCloseable {
    Set<Capability> capabilities();

    /** Whether commands run anywhere but in the operator's own account on this machine. */
    default boolean isSandboxed() {
        return true;
    }

    /** Whether, with this setting, a sandbox's ports are the host's own. Only the operator may then publish one. */
    default boolean sharesHostNetwork(Network network) {
        return !isSandboxed();
    }

    /**
     * Whether the sandbox sleeps by itself when idle, but not while a stream to it is open. mikan then ends the terminals
     * and port connections of a conversation that has been unused for {@code sandbox.idleTimeout}.
     */
    default boolean isKeptAwakeByStreams() {
        return false;
    }

    /** In a mode without {@link #machines()}: whether the sandbox is stopped, so that opening a shell would start it. */
    default boolean isStopped(Placement placement) {
        return false;
    }

    /** Where things are inside this conversation's sandbox. Cheap, and asks no engine. */
    GuestLayout layout(Placement placement);

    /**
     * A way to run commands in this conversation's sandbox. It connects only when it is first used. Where there are
     * {@link #machines()}, they are started before that, and the runner itself starts nothing.
     */
    Runner runner(Placement placement);

    /** Present exactly when the back end declares {@link Capability#LIFECYCLE}. */
    default Optional<Machines> machines() {
        return Optional.empty();
    }

    /**
     * Present exactly when the back end declares {@link Capability#FILTERED_NETWORK}. It reaches whichever machine the
     * conversation has at the time.
     */
    default Optional<RelayConnector> relay(Placement placement) {
        return Optional.empty();
    }

    /**
     * Where each mikan process has machines of its own: starts the helper, with the argument {@code ports}, in the network
     * of one that another process runs for this conversation. Empty if there is none now.
     */
    default Optional<RelayConnector> portsElsewhere(Placement placement) {
        return Optional.empty();
    }

    /**
     * Called before a new conversation's first command stores anything, so that a refusal, such as for an image that
     * cannot be had, changes nothing.
     */
    default void checkReady() {}

    /**
     * A notice for a command that may have failed for a reason that one of this mode's settings removes.
     *
     * @param output a few kilobytes from the start and the end of both streams. It may hold secrets, so never quote it.
     * @param settings those of the command's conversation
     */
    default Optional<String> advice(String output, BackendSettings settings) {
        return Optional.empty();
    }

    /** Checks what only this mode depends on. It leaves nothing behind. */
    List<Finding> diagnose();

    /** Closes connections. The runners are closed before this. */
    @Override
    void close();
}
