package dev.mikan;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Something that happened, for logs, metrics and progress displays. No event holds a vault value. Later releases may
 * add kinds, so a switch over them needs a default.
 */
public interface Event {
    /**
     * A command is about to be sent to its sandbox. Vault values in {@code command} are masked. No {@link CommandEnded}
     * follows if it is refused there, or if this process dies first.
     */
    record CommandStarted(ConversationId conversation, String command) implements Event {}

    /** A command ended. Vault values in {@code command} are masked. */
    record CommandEnded(ConversationId conversation, String command, Outcome outcome, Duration duration)
            implements Event {}

    /** A job began. Vault values in {@code command} are masked. */
    record JobStarted(ConversationId conversation, String job, String command) implements Event {}

    /**
     * A job has ended. It is sent once, by the mikan process that first notices, which may be a while later.
     *
     * @param command the start of its text, with vault values masked
     * @param exitCode present if it {@link Job.State#EXITED}
     * @param reason why it was killed or lost; empty if it exited
     */
    record JobEnded(
            ConversationId conversation,
            String job,
            String command,
            Instant started,
            Job.State state,
            OptionalInt exitCode,
            String reason)
            implements Event {}

    /** A terminal was opened. Vault values in {@code command} are masked, and it is empty for the shell. */
    record TerminalOpened(ConversationId conversation, String terminal, String command) implements Event {}

    /** A terminal's program ended. No event holds what was typed or shown. */
    record TerminalEnded(ConversationId conversation, String terminal, Outcome outcome, Duration duration)
            implements Event {}

    /** A preview was made or deleted: {@code action} is {@code create} or {@code delete}. No event holds its link. */
    record PreviewChanged(ConversationId conversation, String action, String preview, int port) implements Event {}

    /** A snapshot was made, restored or deleted: {@code action} is {@code create}, {@code restore} or {@code delete}. */
    record SnapshotChanged(ConversationId conversation, String action, String snapshot) implements Event {}

    /** The conversation {@code fork} was made from this one. {@code snapshot} is empty for the present. */
    record Forked(ConversationId conversation, ConversationId fork, String snapshot) implements Event {}

    /** A conversation was given a template. The name is empty if it has none now. */
    record TemplateChanged(ConversationId conversation, String template) implements Event {}

    /** A file was changed through {@link SandboxFiles}: {@code write}, {@code edit}, {@code mkdir}, {@code delete} or {@code push}. A rename is {@code rename-from} and then {@code rename-to}. */
    record FileChanged(ConversationId conversation, String action, String path) implements Event {}

    /** A running sandbox got other limits, because of {@code settings}, a {@code boost} or a {@code request}. */
    record LimitsChanged(ConversationId conversation, String cause, Limits limits) implements Event {}

    /** A conversation was given another view of the workspace. */
    record MountChanged(ConversationId conversation, WorkspaceMount mount) implements Event {}

    /**
     * A vault changed.
     *
     * @param vault its {@link Vault#name()}
     * @param action {@code set} or {@code unset} for a variable, {@code put} or {@code remove} for a file, {@code copy}
     *     for a profile that was copied into it, and {@code create} or {@code delete} for the vault itself. After
     *     {@code set}, {@code bind} says that the variable was given hosts, and {@code unbind} that it lost them.
     * @param name that variable, file, profile or vault
     */
    record VaultChanged(String vault, String action, String name) implements Event {}

    /**
     * A filtered sandbox reached for a host. Vault values in {@code host} and {@code request} are masked.
     *
     * @param host empty if it named none. It is {@code *} for the sum of the events that a flood left no room for.
     * @param port 0 for a name that was refused when it was looked up
     * @param verdict {@code allowed}, or why not: {@code not_allowed}, {@code denied}, {@code private_address}, {@code
     *     no_name}, {@code misdirected}, {@code bad_certificate}, {@code unreachable}, {@code too_many} or {@code no_policy}
     * @param request the method and the path without its query, where the gateway reads the requests; else empty
     * @param secrets the names of the bound variables whose values were sent
     * @param count how many equal events this one stands for
     */
    record Egress(
            ConversationId conversation,
            String host,
            int port,
            String verdict,
            String request,
            List<String> secrets,
            long count)
            implements Event {}

    /** A conversation's own list of allowed hosts changed, and is now this. */
    record EgressChanged(ConversationId conversation, List<String> added) implements Event {}

    /** A conversation's {@linkplain dev.mikan.Egress#setLimit network limit} changed. It is empty if there is none now. */
    record NetworkLimitChanged(ConversationId conversation, Optional<List<String>> hosts) implements Event {}

    /** A sandbox went through a transition, for the given reason. */
    record Lifecycle(ConversationId conversation, Transition transition, String reason) implements Event {}

    /** A purge deleted this file or directory of the host. */
    record Deleted(ConversationId conversation, Path path) implements Event {}

    /** A step of slow work, such as pulling an image. */
    record Progress(String message) implements Event {}

    /** Something that the operator should look at. */
    record Warning(String message) implements Event {}

    /** A change in a sandbox's state. */
    enum Transition {
        CREATED,
        STARTED,
        REPLACED,
        STOPPED,
        REMOVED
    }
}
