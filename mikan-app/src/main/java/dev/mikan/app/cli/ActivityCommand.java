package dev.mikan.app.cli;

import dev.mikan.Activity;
import dev.mikan.Sandboxes;
import dev.mikan.app.wire.ActivityFields;
import dev.mikan.internal.util.Text;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan ps}. */
@CommandLine.Command(name = "ps", description = "List the commands, jobs and terminals that run now.")
final class ActivityCommand extends ManagingCommand {
    @Option(names = "--json", description = Listing.JSON_HELP)
    private boolean json;

    @Override
    public Integer call() {
        List<Activity> running;
        try (Sandboxes sandboxes = builder().open()) {
            running = sandboxes.activity().stream()
                    .filter(one -> !options.namesConversation()
                            || one.conversation().value().equals(options.conversation()))
                    .toList();
        }
        if (json) {
            Instant now = Instant.now();
            Listing.json(
                    running.stream().map(one -> ActivityFields.of(one, now)).toList());
        } else if (running.isEmpty()) {
            Streams.say("Nothing is running.");
        } else {
            Listing.table(Stream.concat(
                            Stream.of(List.of("CONVERSATION", "KIND", "ID", "AGE", "COMMAND")),
                            running.stream().map(ActivityCommand::cells))
                    .toList());
        }
        return 0;
    }

    private static List<String> cells(Activity one) {
        return List.of(
                Text.name(one.conversation().value()),
                one.kind().label(),
                one.id().isEmpty() ? "-" : one.id(),
                Listing.age(one.started()),
                one.command().isEmpty() ? "(shell)" : Text.line(one.command()));
    }
}
