package dev.mikan.app.cli;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command about one conversation whose arguments are names, so that its workspace is an option. */
@SuppressWarnings("NullAway.Init")
abstract class ConversationVerb implements Runnable {
    @Mixin
    private SandboxOptions options;

    @Option(names = "--workspace", paramLabel = "DIR", description = ManagingCommand.WORKSPACE_HELP)
    private @Nullable Path workspace;

    abstract void run(Sandboxes sandboxes, Sandbox sandbox);

    @Override
    public final void run() {
        try (Sandboxes sandboxes = options.recalling(workspace).open()) {
            run(sandboxes, sandboxes.conversation(options.conversation()));
        }
    }
}
