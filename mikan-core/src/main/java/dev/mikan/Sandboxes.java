package dev.mikan;

import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The sandboxes of one mode, workspace and state directory.
 *
 * {@snippet :
 * try (var sandboxes = Sandboxes.builder().mode("image:alpine").workspace(dir).open()) {
 *     Sandbox sandbox = sandboxes.conversation("D123");
 *     sandbox.vault().putEnv("GH_TOKEN", token);
 *     Result result = sandbox.run("gh repo list");
 * }
 * }
 */
public interface Sandboxes extends AutoCloseable {
    /** Where a temporary conversation also sees its home, in a mode with {@link Capability#WORKSPACE_MOUNT}. */
    String TEMPORARY_HOME = "/home/user";

    /** Starts from the defaults: the mode {@code host}, and this process's environment. */
    static Builder builder() {
        return new dev.mikan.internal.runtime.SandboxesBuilder();
    }

    /** This conversation's sandbox. Nothing starts until it is used. */
    Sandbox conversation(String id);

    /**
     * Makes a conversation for one task. It needs {@link Capability#LIFECYCLE}, and differs from the others in three ways:
     *
     * <ul>
     *   <li>It sees only its own directory of the workspace, whatever the mount mode, and none of the shared paths.
     *   <li>Its home is at {@link #TEMPORARY_HOME} too, whatever the image.
     *   <li>A purge leaves nothing of it but its lines in the audit log. Any later use is {@link
     *       MikanException.Kind#NOT_FOUND}.
     * </ul>
     *
     * @param id from {@link ConversationId#temporary()}. Store it first, and a crash leaves nothing that you cannot purge.
     */
    default Sandbox createTemporary(ConversationId id) {
        throw new MikanException(
                MikanException.Kind.UNSUPPORTED, "These Sandboxes do not implement createTemporary().");
    }

    /** The status of every conversation that the state directory knows, sorted by key. */
    List<SandboxStatus> list();

    /** The commands, jobs and terminals that run now, in any mikan process on this state directory, oldest first. */
    default List<Activity> activity() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These Sandboxes do not implement activity().");
    }

    /** The names of {@code sandbox.templates}, sorted. */
    default List<String> templates() {
        return List.of();
    }

    /** How many of the sandboxes that {@code sandbox.spares} asks for are started, and wait for a new conversation. */
    default int spares() {
        return 0;
    }

    /** Stops the sandboxes that are idle, clears what crashes left behind, and returns whose sandboxes it stopped. */
    List<ConversationId> prune();

    /** The conversations' vaults and the shared profiles. */
    Vaults vaults();

    /** The preview whose link has this secret, unless it has ended. Any text may be given. It asks no engine. */
    default Optional<PreviewTarget> findPreview(String secret) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These Sandboxes do not implement findPreview().");
    }

    /** The mode string, such as {@code image:alpine}. */
    String mode();

    /** What this mode can do here, which may depend on the other side, such as a bridge's version. */
    Set<Capability> capabilities();

    /** Where the settings and the vaults are. It is created at the first change. */
    Path stateDirectory();

    /** The setting {@code sandbox.timeout}, for front doors whose callers name no timeout. */
    Duration defaultTimeout();

    /** Cancels running commands, ends terminals and closes connections. Sandboxes that outlive mikan keep running. */
    @Override
    void close();

    /** Says what to open. Not safe for use from several threads. */
    interface Builder {
        /** A mode string such as {@code image:alpine}, checked at once. The default is {@code host}. */
        Builder mode(String mode);

        /** The directory that holds the conversations' files, created when missing. Commands need one. */
        Builder workspace(Path directory);

        /** The default is {@code MIKAN_STATE_DIR}, else {@code STATE_DIR}, else {@code ~/.mikan}. */
        Builder stateDirectory(Path directory);

        /** The state directory as it is set now, or its default. It has not been checked or created. */
        Path stateDirectory();

        /** Stands in for the process's environment: for {@code DOCKER_HOST}, and for what {@code host} inherits. */
        Builder environment(Map<String, String> variables);

        /** Takes a mode or workspace that is not set here from the last managed sandbox of the state directory. A state directory that was copied or moved recalls no workspace. */
        Builder recallLastUse();

        /**
         * Adds a listener, which is called on the thread where the event happens and must be quick. With no listener,
         * warnings go to {@link System.Logger}.
         */
        Builder onEvent(Consumer<Event> listener);

        /** Without this, {@code /login} answers that no login page is served. */
        Builder loginLinks(LoginLinks links);

        /** Without this, a stored OAuth token is not renewed, and commands get a notice when it is about to end. */
        default Builder tokenRefresher(TokenRefresher refresher) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED, "This Builder does not implement tokenRefresher().");
        }

        /** Without this, making a preview is refused, because nothing would serve it. */
        default Builder previewLinks(PreviewLinks links) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED, "This Builder does not implement previewLinks().");
        }

        /** Whether to stop idle sandboxes in the background. On by default; a one-off command turns it off. */
        Builder sweep(boolean enabled);

        /**
         * Whether to keep the sandboxes of {@code sandbox.spares} started. It is on by default, and needs {@link #sweep}. A
         * program that serves one conversation turns it off.
         */
        default Builder spares(boolean enabled) {
            return this;
        }

        /** The clock by which idleness is judged. */
        Builder clock(InstantSource clock);

        /** Checks the state directory and the settings, and connects to the engine. */
        Sandboxes open();

        /** Opens the vaults alone, which needs no workspace and no engine. */
        Vaults openVaults();

        /** Opens one conversation's lists of hosts alone, which needs no mode, no workspace and no engine. */
        default Egress openEgress(String conversationId) {
            throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Builder does not implement openEgress().");
        }

        /** Checks the set-up. What would make {@link #open()} throw is a finding here. */
        List<Finding> diagnose();
    }
}
