package dev.mikan;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One conversation's place to run commands. It starts on demand, and is safe to use from many threads. A method that
 * needs a {@link Capability} which the mode lacks throws a {@link MikanException} that names it.
 */
public interface Sandbox {
    ConversationId id();

    /** The name, unique to this conversation, that its vault and its container go by. Asking records it for good. */
    String key();

    /** The absolute path, inside the sandbox, at which commands start. */
    String workingDirectory();

    /** The mode and the settings that apply to it. Looking at them starts nothing. */
    default SandboxConfig config() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement config().");
    }

    /**
     * Looks for a shell in the sandbox, which it starts if need be.
     *
     * @param name as {@link Command#withShell} takes it
     * @return the shell that such a command would run in, as {@code command -v} names it, or nothing if it is not
     *     installed
     */
    default Optional<String> findShell(String name) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement findShell().");
    }

    /** Runs a shell string to its end. */
    Result run(String script);

    /**
     * Runs a command to its end and collects its output. An interrupt cancels it, and the thread stays interrupted.
     *
     * @throws MikanException if it could not be started; every way of ending is an {@link Outcome}
     */
    Result run(Command command);

    /** Starts a command and streams its output. Returns at once. */
    Execution start(Command command, OutputListener listener);

    /** Its credentials. Looking at them starts nothing. */
    Vault vault();

    /** The hosts that it may reach, where its network is filtered. */
    default Egress egress() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement egress().");
    }

    /** Its files. Each operation starts the sandbox if need be, and counts as use. */
    SandboxFiles files();

    /** Its background commands. Each operation starts the sandbox if need be, and counts as use. */
    Jobs jobs();

    /** Its programs on pseudo-terminals. */
    default Terminals terminals() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement terminals().");
    }

    /** Its TCP ports. */
    default Ports ports() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement ports().");
    }

    /** Its links for a browser. */
    default Previews previews() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement previews().");
    }

    /** Its saved states. */
    default Snapshots snapshots() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement snapshots().");
    }

    /** The name of its template, which may be gone from the settings. Asking starts nothing. */
    default Optional<String> template() {
        return Optional.empty();
    }

    /**
     * Gives it one of {@code sandbox.templates}, until that is changed or the conversation is purged. It applies as a changed
     * setting does. An unknown name is {@link MikanException.Kind#NOT_FOUND}.
     */
    default void setTemplate(String name) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement setTemplate().");
    }

    /** Gives it the plain settings again. */
    default void unsetTemplate() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Sandbox does not implement unsetTemplate().");
    }

    /** The disk that it took when it was last measured, if it has been. It asks no engine. */
    default Optional<DiskUse> diskUse() {
        return Optional.empty();
    }

    /** Handles {@code /pi-sandbox} and {@code /login}. Returns the reply, or nothing if it is no chat command. */
    Optional<String> chat(ChatMessage message);

    /** Asks the engine. It does not count as use, and starts nothing. */
    SandboxStatus status();

    /** Measures a running sandbox, which can take a second or two. It does not count as use. */
    Optional<Usage> usage();

    /** Starts the sandbox and opens a shell in it, so that the next command is fast. */
    void warm();

    /**
     * Sets limits, within {@code sandbox.max}, until the sandbox stops. A part that is null stays as it is.
     *
     * @param cpus such as {@code "0.5"}
     * @param memory such as {@code "2g"}
     */
    SandboxStatus setLimits(@Nullable String cpus, @Nullable String memory);

    /** Applies {@code sandbox.boost} until the sandbox stops. It needs {@link Capability#LIMITS}. */
    SandboxStatus boost();

    /** Sets how much of the workspace this conversation sees, from its next command on. */
    void setMount(WorkspaceMount mount);

    /** Stops the sandbox, its jobs and its terminals, and keeps its files. It is refused while a command runs. */
    void stop();

    /** Removes the sandbox. Its vault, directory and home stay. It is refused while a command runs. */
    void remove();

    /**
     * Erases the conversation, in every mode: first its tokens, login links, previews and own vault, then its sandbox or its jobs,
     * and then its home and, where it has one, its directory. What conversations share stays. Each path that is deleted
     * is an {@link Event.Deleted}. It is refused while a command runs.
     */
    void purge();
}
