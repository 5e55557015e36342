package dev.mikan.app.cli;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Text;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code mikan fork}. */
@CommandLine.Command(
        name = "fork",
        description = "Make a new conversation from this one's files, with none of its vault.",
        footer = "%nTry: mikan fork D123-b --conversation=D123")
@SuppressWarnings("NullAway.Init")
final class ForkCommand extends ConversationVerb {
    @Parameters(paramLabel = "NEW_ID", description = "An id that has not been used.")
    private String newId;

    @Option(names = "--snapshot", paramLabel = "NAME", description = "Start from this snapshot. Default: the present.")
    private @Nullable String snapshot;

    @Override
    void run(Sandboxes sandboxes, Sandbox sandbox) {
        List<String> notices = snapshot == null
                ? sandbox.snapshots().fork(newId)
                : sandbox.snapshots().fork(newId, snapshot);
        notices.forEach(notice -> Streams.say("warning: " + notice));
        Streams.say("Made " + Text.quoted(newId) + " from "
                + Text.quoted(sandbox.id().value()) + ". It sees its files at "
                + Text.name(sandboxes.conversation(newId).workingDirectory()) + ".");
    }
}
