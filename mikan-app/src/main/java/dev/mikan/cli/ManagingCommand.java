package dev.mikan.cli;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.text.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command that looks after sandboxes. It needs no mode and no workspace once a managed sandbox has been used. */
@SuppressWarnings("NullAway.Init")
abstract class ManagingCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Mixin
    SandboxOptions options;

    @Parameters(
            arity = "0..1",
            paramLabel = "WORKSPACE",
            description = "The workspace. It and the mode default to those last used with this state directory.")
    private @Nullable Path workspace;

    final Sandboxes.Builder builder() {
        return options.recalling(workspace);
    }

    /** Acts on one conversation or on all, and goes on past those that fail. Returns the exit code. */
    final int forEach(boolean all, Function<Sandbox, String> action) {
        if (all && options.namesConversation()) {
            throw Arguments.wrong(spec, "Give --all or --conversation, not both.");
        }
        try (Sandboxes sandboxes = builder().open()) {
            List<String> ids = all
                    ? sandboxes.list().stream()
                            .filter(status -> status.state() != SandboxStatus.State.ABSENT)
                            .map(status -> status.id().value())
                            .toList()
                    : List.of(options.conversation());
            int code = 0;
            for (String id : ids) {
                try {
                    Streams.say(action.apply(sandboxes.conversation(id)));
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

    static String hasNone(Sandbox sandbox) {
        return "Conversation " + Text.quoted(sandbox.id().value()) + " has no sandbox. 'mikan ls' lists them.";
    }
}
