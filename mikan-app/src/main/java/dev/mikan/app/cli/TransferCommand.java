package dev.mikan.app.cli;

import dev.mikan.SandboxFiles;
import dev.mikan.SandboxFiles.Transfer;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code mikan push} and {@code mikan pull}. */
@SuppressWarnings("NullAway.Init")
abstract class TransferCommand implements Callable<Integer> {
    @Mixin
    private SandboxOptions options;

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PATH",
            defaultValue = ".",
            description = "A file or directory, from the sandbox's working directory. Default: all of it.")
    private String path;

    final int copy(String done, BiFunction<SandboxFiles, String, Transfer> direction) {
        try (Sandboxes sandboxes = options.open(workspace)) {
            Transfer transfer = direction.apply(
                    sandboxes.conversation(options.conversation()).files(), path);
            transfer.skipped().forEach(entry -> Streams.say("skipped: " + entry + "."));
            System.out.println(done + " " + transfer.summary() + ".");
            return 0;
        }
    }

    @CommandLine.Command(name = "push", description = "Copy files to a sandbox that does not mount the workspace.")
    static final class Push extends TransferCommand {
        @Override
        public Integer call() {
            return copy("Pushed", SandboxFiles::push);
        }
    }

    @CommandLine.Command(name = "pull", description = "Copy files from a sandbox that does not mount the workspace.")
    static final class Pull extends TransferCommand {
        @Override
        public Integer call() {
            return copy("Pulled", SandboxFiles::pull);
        }
    }
}
