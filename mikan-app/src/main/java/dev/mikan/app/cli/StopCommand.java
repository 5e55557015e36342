package dev.mikan.app.cli;

import dev.mikan.SandboxStatus;
import dev.mikan.internal.util.Text;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan stop}. */
@CommandLine.Command(name = "stop", description = "Stop a conversation's sandbox. Its next command starts it.")
final class StopCommand extends ManagingCommand {
    @Option(names = "--all", description = "Stop every conversation's sandbox.")
    private boolean all;

    @Override
    public Integer call() {
        return forEach(all, (sandboxes, sandbox) -> {
            SandboxStatus.State before = sandbox.status().state();
            sandbox.stop();
            String id = Text.quoted(sandbox.id().value());
            return switch (before) {
                case RUNNING -> "Stopped the sandbox of " + id + ".";
                case STOPPED -> "The sandbox of " + id + " was already stopped.";
                case ABSENT -> hasNone(sandboxes, sandbox);
            };
        });
    }
}
