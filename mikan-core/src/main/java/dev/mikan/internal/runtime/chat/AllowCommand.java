package dev.mikan.internal.runtime.chat;

import dev.mikan.ChatMessage;
import dev.mikan.Egress;
import dev.mikan.internal.egress.HostRule;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** {@code /pi-sandbox allow} and {@code disallow}, and the network's part of the status. */
final class AllowCommand {
    private static final int MAX_LISTED = 30;
    private static final int MAX_BLOCKED_LISTED = 5;

    /** Slack turns a typed host name into {@code <http://example.com|example.com>}. */
    private static final Pattern CHAT_LINK = Pattern.compile("^<https?://[^|>]+\\|([^|>]+)>$");

    private AllowCommand() {}

    static String handle(Egress egress, String verb, List<String> hosts, ChatMessage message) {
        if (!message.isAdmin()) {
            return "Only an administrator can use /pi-sandbox " + verb
                    + ", because it decides where this conversation's data can go.";
        }
        if (hosts.size() != 1) {
            return "Name one host, as in /pi-sandbox " + verb + " example.com, *.example.com or db.example.com:5432.";
        }
        HostRule rule = HostRule.parse(CHAT_LINK.matcher(hosts.getFirst()).replaceFirst("$1"));
        return verb.equals("allow") ? allow(egress, rule) : disallow(egress, rule);
    }

    private static String allow(Egress egress, HostRule rule) {
        egress.allow(rule.toString());
        if (!egress.isFiltered()) {
            return "Added " + rule
                    + " to this conversation's list, which has no effect until sandbox.network is filtered.";
        }
        return egress.allows(rule.toString())
                ? "This conversation can now reach " + rule + "."
                : "Added " + rule + " to this conversation's list, but sandbox.egress.deny covers it, and that wins.";
    }

    private static String disallow(Egress egress, HostRule rule) {
        String host = rule.toString();
        String done = egress.disallow(host)
                ? "Took " + host + " off this conversation's list."
                : host + " is not on this conversation's list.";
        return egress.allows(host) ? done + " Another rule still allows it: /pi-sandbox shows them." : done;
    }

    static List<String> describe(Egress egress) {
        var lines = new ArrayList<>(List.of("Network: filtered", "Allowed: " + list(egress.allowed(), MAX_LISTED)));
        addUnlessEmpty(lines, "Added for this conversation: ", egress.added());
        addUnlessEmpty(lines, "Denied: ", egress.denied());
        // What is no name can be any text, such as a link or a mention of everybody.
        List<String> blocked = egress.blocked().stream()
                .filter(one -> HostRule.canonicalName(one.host()).isPresent())
                .map(one -> one.port() == 0 ? one.host() : one.host() + ":" + one.port())
                .toList();
        // A command chose these names, and a chat app that made links of them would look them up for it.
        if (!blocked.isEmpty()) {
            lines.add("Refused lately: " + list(blocked, MAX_BLOCKED_LISTED).replace(".", "[.]"));
        }
        return lines;
    }

    private static void addUnlessEmpty(List<String> lines, String label, List<String> hosts) {
        if (!hosts.isEmpty()) {
            lines.add(label + list(hosts, MAX_LISTED));
        }
    }

    private static String list(List<String> hosts, int most) {
        String more = hosts.size() > most ? " and " + (hosts.size() - most) + " more" : "";
        return hosts.isEmpty() ? "none" : hosts.stream().limit(most).collect(Collectors.joining(", ", "", more));
    }
}
