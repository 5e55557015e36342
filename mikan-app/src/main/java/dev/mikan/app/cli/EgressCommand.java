package dev.mikan.app.cli;

import dev.mikan.Egress;
import dev.mikan.MikanException;
import dev.mikan.app.wire.EgressFields;
import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan egress} and its verbs. They need no mode, no workspace and no engine. */
@CommandLine.Command(
        name = "egress",
        description = "Choose the hosts that a filtered sandbox may reach.",
        synopsisSubcommandLabel = "COMMAND",
        commandListHeading = "%nCommands:%n",
        footer = "%nTry: mikan egress allow github.com --conversation=D123",
        subcommands = {EgressCommand.Show.class, EgressCommand.Allow.class, EgressCommand.Disallow.class})
@SuppressWarnings("NullAway.Init")
final class EgressCommand implements Runnable {
    private static final String HOST_HELP = "Such as github.com, '*.example.com' or db.example.com:5432.";

    @Spec
    private CommandSpec spec;

    /** Accepts the common options before the verb. The verb's own mixin looks them up here. */
    @Mixin
    @SuppressWarnings("UnusedVariable")
    private SandboxOptions options;

    @Override
    public void run() {
        throw Arguments.wrong(spec, "Say what to do: show, allow or disallow.");
    }

    /** A subcommand of {@code mikan egress}. The options choose its conversation. */
    abstract static class Verb implements Runnable {
        @Mixin
        private SandboxOptions options;

        abstract void run(Egress egress, String conversation);

        @Override
        public final void run() {
            Egress egress = options.builder().openEgress(options.conversation());
            run(egress, Text.quoted(options.conversation()));
            if (!egress.isFiltered()) {
                Streams.say(
                        "warning: Allowed hosts have no effect, because the setting sandbox.network is not filtered.");
            }
        }
    }

    @CommandLine.Command(name = "show", description = "List the allowed, denied and lately refused hosts.")
    static final class Show extends Verb {
        @Option(names = "--json", description = Listing.JSON_HELP)
        private boolean json;

        @Override
        void run(Egress egress, String conversation) {
            var lists = EgressFields.of(egress);
            if (json) {
                Listing.json(lists);
                return;
            }
            var rows = new ArrayList<List<String>>();
            for (String host : lists.allow()) {
                rows.add(List.of("allowed", host, lists.added().contains(host) ? "this conversation" : "settings"));
            }
            lists.deny().forEach(host -> rows.add(List.of("denied", host, "settings")));
            for (EgressFields.Blocked one : lists.blocked()) {
                rows.add(List.of(
                        "refused",
                        (one.host().isEmpty() ? "(no name)" : one.host()) + (one.port() == 0 ? "" : ":" + one.port()),
                        (one.count() == 1 ? "once, at " : one.count() + " times, last at ") + one.last()));
            }
            Listing.table(rows);
            if (lists.allow().isEmpty()) {
                Streams.say("No host is allowed for " + conversation + ".");
            }
        }
    }

    @CommandLine.Command(name = "allow", description = "Add a host to a conversation's own list.")
    static final class Allow extends Verb {
        @Parameters(paramLabel = "HOST", description = HOST_HELP)
        private String host;

        @Override
        void run(Egress egress, String conversation) {
            egress.allow(host);
            Streams.say("Added " + Text.name(host) + " to the allowed hosts of " + conversation + ".");
            if (!egress.allows(host)) {
                Streams.say("warning: The setting sandbox.egress.deny covers it, and that wins.");
            }
        }
    }

    @CommandLine.Command(name = "disallow", description = "Take a host off a conversation's own list.")
    static final class Disallow extends Verb {
        @Parameters(paramLabel = "HOST", description = HOST_HELP)
        private String host;

        @Override
        void run(Egress egress, String conversation) {
            if (!egress.disallow(host)) {
                throw new MikanException(
                        MikanException.Kind.NOT_FOUND,
                        Text.quoted(host) + " is not among the allowed hosts of " + conversation
                                + ". 'mikan egress show' lists the rules, and where each comes from.");
            }
            Streams.say("Removed " + Text.name(host) + " from the allowed hosts of " + conversation + ".");
            if (egress.allows(host)) {
                Streams.say("warning: Another rule still allows it. 'mikan egress show' lists them.");
            }
        }
    }
}
