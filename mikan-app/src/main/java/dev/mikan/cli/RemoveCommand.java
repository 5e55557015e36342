package dev.mikan.cli;

import dev.mikan.SandboxStatus;
import dev.mikan.text.Text;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan rm}. */
@CommandLine.Command(name = "rm", description = "Remove a conversation's sandbox. Its vault and files stay.")
final class RemoveCommand extends ManagingCommand {
    @Option(names = "--all", description = "Remove every conversation's sandbox.")
    private boolean all;

    @Option(names = "--purge", description = "Also delete the conversation's vault, directory and home, for good.")
    private boolean purge;

    @Override
    public Integer call() {
        if (all && purge) {
            throw Arguments.wrong(spec, "--purge cannot be undone, so it takes one --conversation at a time.");
        }
        return forEach(all, sandbox -> {
            String id = Text.quoted(sandbox.id().value());
            if (purge) {
                sandbox.purge();
                return "Purged " + id + ": its sandbox, vault and files are gone.";
            }
            SandboxStatus.State before = sandbox.status().state();
            sandbox.remove();
            return before == SandboxStatus.State.ABSENT
                    ? hasNone(sandbox)
                    : "Removed the sandbox of " + id + ". Its vault and files stay.";
        });
    }
}
