package dev.mikan.app.cli;

import dev.mikan.Capability;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.app.audit.TokensChanged;
import dev.mikan.internal.util.Text;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan rm}. */
@CommandLine.Command(name = "rm", description = "Remove a conversation's sandbox. Its vault, directory and home stay.")
final class RemoveCommand extends ManagingCommand {
    @Option(names = "--all", description = "Remove every conversation's sandbox.")
    private boolean all;

    @Option(
            names = "--purge",
            description = "Also delete the conversation's vault, files, snapshots and tokens, for good.")
    private boolean purge;

    @Override
    boolean deletesData() {
        return purge;
    }

    @Override
    public Integer call() {
        if (all && purge) {
            throw Arguments.wrong(spec, "--purge cannot be undone, so it takes one --conversation at a time.");
        }
        return forEach(all, (sandboxes, sandbox) -> {
            String id = Text.quoted(sandbox.id().value());
            if (purge) {
                return purge(sandboxes, sandbox);
            }
            SandboxStatus.State before = sandbox.status().state();
            sandbox.remove();
            return before == SandboxStatus.State.ABSENT
                    ? hasNone(sandboxes, sandbox)
                    : "Removed the sandbox of " + id + ". Its vault, directory and home stay.";
        });
    }

    private String purge(Sandboxes sandboxes, Sandbox sandbox) {
        // A mistyped id must not read as if the real one's secrets were gone.
        boolean known = sandboxes.list().stream().anyMatch(status -> status.id().equals(sandbox.id()));
        sandbox.purge();
        options.selection().audit(sandboxes.stateDirectory()).accept(new TokensChanged(sandbox.id(), "revoke"));
        String id = Text.quoted(sandbox.id().value());
        return "Purged " + id
                + (!known
                        ? ", but no such conversation was in use. 'mikan ls' lists them."
                        : sandboxes.capabilities().contains(Capability.LIFECYCLE)
                                ? ": its sandbox, vault, files and tokens are gone."
                                : ": its own vault and tokens are gone. What conversations share in " + sandboxes.mode()
                                        + " stays.");
    }
}
