package dev.mikan.app.cli;

import dev.mikan.Limits;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import dev.mikan.app.wire.SnapshotFields;
import dev.mikan.internal.util.SnapshotText;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan snapshot} and its verbs. */
@CommandLine.Command(
        name = "snapshot",
        description = "Save a conversation's files and system, and go back to them.",
        synopsisSubcommandLabel = "COMMAND",
        commandListHeading = "%nCommands:%n",
        footer = "%nTry: mikan snapshot create working --conversation=D123",
        subcommands = {
            SnapshotCommand.Create.class,
            SnapshotCommand.ListAll.class,
            SnapshotCommand.Restore.class,
            SnapshotCommand.Remove.class
        })
@SuppressWarnings("NullAway.Init")
final class SnapshotCommand implements Runnable {
    private static final String NAME_HELP = "One that 'mikan snapshot list' shows.";

    @Spec
    private CommandSpec spec;

    /** Accepts the common options before the verb. The verb's own mixin looks them up here. */
    @Mixin
    @SuppressWarnings("UnusedVariable")
    private SandboxOptions options;

    @Override
    public void run() {
        throw Arguments.wrong(spec, "Say what to do: create, list, restore or rm.");
    }

    @CommandLine.Command(name = "create", description = "Save the present, and print the snapshot's name.")
    static final class Create extends ConversationVerb {
        @Parameters(arity = "0..1", paramLabel = "NAME", description = "Default: snapshot-1, snapshot-2 and so on.")
        private @Nullable String name;

        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            Snapshot made = name == null
                    ? sandbox.snapshots().create()
                    : sandbox.snapshots().create(name);
            System.out.println(made.name());
            Streams.say("Saved " + Limits.formatMemory(made.bytes()) + " of "
                    + Text.quoted(sandbox.id().value()) + ".");
            if (!made.consistent()) {
                Streams.say("warning: " + SnapshotText.MAY_BE_INCONSISTENT);
            }
        }
    }

    @CommandLine.Command(name = "list", description = "List the snapshots, oldest first.")
    static final class ListAll extends ConversationVerb {
        @Option(names = "--json", description = Listing.JSON_HELP)
        private boolean json;

        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            List<Snapshot> all = sandbox.snapshots().list();
            if (json) {
                Listing.json(all.stream().map(SnapshotFields::of).toList());
            } else if (all.isEmpty()) {
                Streams.say(Text.quoted(sandbox.id().value()) + " has no snapshots.");
            } else {
                Listing.table(Stream.concat(
                                Stream.of(List.of("NAME", "CREATED", "SIZE", "CONSISTENT")),
                                all.stream()
                                        .map(one -> List.of(
                                                one.name(),
                                                Listing.time(one.created()),
                                                Limits.formatMemory(one.bytes()),
                                                one.consistent() ? "yes" : "perhaps not")))
                        .toList());
            }
        }
    }

    @CommandLine.Command(
            name = "restore",
            description = "Go back to a snapshot. The present is saved as before-restore.")
    static final class Restore extends ConversationVerb {
        @Parameters(paramLabel = "NAME", description = NAME_HELP)
        private String name;

        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            sandbox.snapshots().restore(name).forEach(notice -> Streams.say("warning: " + notice));
            Streams.say("Restored " + Text.quoted(sandbox.id().value()) + " to " + name + ". To undo that, restore "
                    + Snapshots.BEFORE_RESTORE + ".");
        }
    }

    @CommandLine.Command(name = "rm", description = "Delete a snapshot, for good.")
    static final class Remove extends ConversationVerb {
        @Parameters(paramLabel = "NAME", description = NAME_HELP)
        private String name;

        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            sandbox.snapshots().delete(name);
            Streams.say("Deleted the snapshot " + name + " of "
                    + Text.quoted(sandbox.id().value()) + ".");
        }
    }
}
