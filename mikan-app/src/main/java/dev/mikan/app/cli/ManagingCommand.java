package dev.mikan.app.cli;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command that looks after sandboxes. It needs no mode and no workspace once a managed sandbox has been used. */
@SuppressWarnings("NullAway.Init")
abstract class ManagingCommand implements Callable<Integer> {
    static final String WORKSPACE_HELP =
            "The workspace. It and the mode default to those last used with this state directory.";

    @Spec
    CommandSpec spec;

    @Mixin
    SandboxOptions options;

    @Parameters(arity = "0..1", paramLabel = "WORKSPACE", description = WORKSPACE_HELP)
    private @Nullable Path workspace;

    final Sandboxes.Builder builder() {
        return options.recalling(workspace);
    }

    /** Whether acting on the wrong conversation could not be undone. */
    boolean deletesData() {
        return false;
    }

    /** Acts on one conversation or on all, and goes on past those that fail. Returns the exit code. */
    final int forEach(boolean all, BiFunction<Sandboxes, Sandbox, String> action) {
        if (all && options.namesConversation()) {
            throw Arguments.wrong(spec, "Give --all or --conversation, not both.");
        }
        try (Sandboxes sandboxes = builder().open()) {
            if (!all && (deletesData() || sandboxes.capabilities().contains(Capability.LIFECYCLE))) {
                refuseIdAsWorkspace(sandboxes);
            }
            List<String> ids = all
                    ? sandboxes.list().stream()
                            .filter(status -> status.state() != SandboxStatus.State.ABSENT)
                            .map(status -> status.id().value())
                            .toList()
                    : List.of(options.conversation());
            if (ids.isEmpty()) {
                Streams.say("There are no sandboxes in " + sandboxes.mode() + ".");
            }
            int code = 0;
            for (String id : ids) {
                try {
                    Streams.say(action.apply(sandboxes, sandboxes.conversation(id)));
                } catch (MikanException e) {
                    if (!all || e.kind() == MikanException.Kind.UNSUPPORTED) {
                        throw e;
                    }
                    Streams.say(Text.quoted(id) + ": " + e.getMessage());
                    code = ExitCodes.FAILED;
                }
            }
            return code;
        }
    }

    /** In {@code mikan rm alice} the word is a workspace, so it would be the default conversation that is removed. */
    private void refuseIdAsWorkspace(Sandboxes sandboxes) {
        if (workspace == null || options.namesConversation()) {
            return;
        }
        String word = workspace.toString();
        if ((deletesData() && !Files.isDirectory(workspace))
                || sandboxes.list().stream()
                        .anyMatch(status -> status.id().value().equals(word))) {
            throw Arguments.wrong(
                    spec,
                    "The argument " + Text.quoted(word) + " would be taken for the workspace, so nothing was done."
                            + " Name the conversation with --conversation=ID.");
        }
    }

    /** It names the mode, which may be a recalled one and not the one that the user has in mind. */
    static String hasNone(Sandboxes sandboxes, Sandbox sandbox) {
        return "Conversation " + Text.quoted(sandbox.id().value()) + " has no sandbox in " + sandboxes.mode()
                + ". 'mikan ls' lists them.";
    }
}
