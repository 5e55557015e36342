package dev.mikan.app.cli;

import dev.mikan.ConversationId;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan prune}. */
@CommandLine.Command(
        name = "prune",
        description = "Stop idle sandboxes, measure disks, and clear what crashes left behind.")
final class PruneCommand extends ManagingCommand {
    @Option(names = "--json", description = Listing.JSON_HELP)
    private boolean json;

    @Override
    public Integer call() {
        if (options.namesConversation()) {
            throw Arguments.wrong(spec, "prune covers all conversations. For one, use 'mikan stop'.");
        }
        try (Sandboxes sandboxes = builder().open()) {
            List<String> stopped =
                    sandboxes.prune().stream().map(ConversationId::value).toList();
            if (json) {
                Listing.json(Map.of("stopped", stopped));
            } else if (stopped.isEmpty()) {
                Streams.say("No sandbox was idle.");
            } else {
                stopped.forEach(id -> Streams.say("Stopped the sandbox of " + Text.quoted(id) + "."));
            }
        }
        return 0;
    }
}
