package dev.mikan.app.cli;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan template} and its verbs. */
@CommandLine.Command(
        name = "template",
        description = "Give a conversation its own image, limits or network.",
        synopsisSubcommandLabel = "COMMAND",
        commandListHeading = "%nCommands:%n",
        footer = "%nTry: mikan template set data --conversation=D123",
        subcommands = {TemplateCommand.Set.class, TemplateCommand.Unset.class, TemplateCommand.ListAll.class})
@SuppressWarnings("NullAway.Init")
final class TemplateCommand implements Runnable {
    @Spec
    private CommandSpec spec;

    /** Accepts the common options before the verb. The verb's own mixin looks them up here. */
    @Mixin
    @SuppressWarnings("UnusedVariable")
    private SandboxOptions options;

    @Override
    public void run() {
        throw Arguments.wrong(spec, "Say what to do: set, unset or list.");
    }

    @CommandLine.Command(name = "set", description = "Choose a conversation's template.")
    static final class Set extends ConversationVerb {
        @Parameters(paramLabel = "NAME", description = "One of sandbox.templates in settings.json.")
        private String name;

        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            sandbox.setTemplate(name);
            Streams.say(Text.quoted(sandbox.id().value()) + " has the template " + name + " from its next command on.");
        }
    }

    @CommandLine.Command(name = "unset", description = "Give a conversation the plain settings again.")
    static final class Unset extends ConversationVerb {
        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            sandbox.unsetTemplate();
            Streams.say(Text.quoted(sandbox.id().value()) + " has no template from its next command on.");
        }
    }

    @CommandLine.Command(name = "list", description = "List the templates, and mark the conversation's.")
    static final class ListAll extends ConversationVerb {
        @Option(names = "--json", description = Listing.JSON_HELP)
        private boolean json;

        private record Row(String name, boolean chosen, boolean defined) {}

        @Override
        void run(Sandboxes sandboxes, Sandbox sandbox) {
            Optional<String> own = sandbox.template();
            List<String> names = sandboxes.templates();
            var rows = new ArrayList<Row>();
            names.forEach(name -> rows.add(new Row(name, own.equals(Optional.of(name)), true)));
            own.filter(name -> !names.contains(name)).ifPresent(gone -> rows.add(new Row(gone, true, false)));
            String mark = "chosen for " + Text.quoted(sandbox.id().value());
            if (json) {
                Listing.json(rows);
            } else if (rows.isEmpty()) {
                Streams.say("There are no templates. Add them to sandbox.templates in settings.json.");
            } else {
                Listing.table(rows.stream()
                        .map(row -> List.of(
                                row.name(),
                                (row.chosen() ? mark : "") + (row.defined() ? "" : ", but gone from the settings")))
                        .toList());
            }
        }
    }
}
