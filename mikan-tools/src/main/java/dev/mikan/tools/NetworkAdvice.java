package dev.mikan.tools;

import dev.mikan.Egress;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What a model needs to know of a filtered network, and of the variables that are bound to hosts. */
final class NetworkAdvice {
    private static final int MAX_LISTED = 50;

    private NetworkAdvice() {}

    /** For a tool's description. A client keeps that for long, so it names no host. Empty if nothing is filtered. */
    static String describe(Sandbox sandbox) {
        try {
            return sandbox.egress().isFiltered()
                    ? " The network is filtered: only the hosts that the sandbox tool's status lists can be reached, and"
                            + " only an administrator can allow more, so ask the user rather than retry. A variable"
                            + " whose value starts with mikan_ is a placeholder for a secret: use it as it is in an"
                            + " HTTPS request's header, or with git or gh, and its hosts get the real value."
                    : "";
        } catch (MikanException e) {
            // The tools must still be listed. The first command reports what is wrong.
            return "";
        }
    }

    /** Lines for the sandbox's status. There are none if nothing is filtered or bound. */
    static List<String> status(Sandbox sandbox) {
        var lines = new ArrayList<String>();
        try {
            Egress egress = sandbox.egress();
            Map<String, List<String>> bound = sandbox.vault().hosts();
            if (egress.isFiltered()) {
                lines.add("Network: filtered. Only an administrator can allow a host, with /pi-sandbox allow HOST.");
                lines.add("Allowed hosts: " + list(egress.allowed()));
                if (!egress.denied().isEmpty()) {
                    lines.add("Denied hosts: " + list(egress.denied()));
                }
                if (!bound.isEmpty()) {
                    lines.add("Placeholders, to use as they are in the headers of HTTPS requests to their hosts: "
                            + list(bound.entrySet().stream()
                                    .map(entry -> entry.getKey() + " (" + list(entry.getValue()) + ")")
                                    .toList()));
                }
            } else if (!bound.isEmpty()) {
                lines.add("Withheld, since they are bound to hosts and the network is not filtered: "
                        + list(bound.keySet()));
            }
        } catch (MikanException e) {
            if (e.kind() != MikanException.Kind.UNSUPPORTED) {
                lines.add("Network: " + e.getMessage());
            }
        }
        return lines;
    }

    private static String list(Collection<String> items) {
        if (items.isEmpty()) {
            return "none";
        }
        String more = items.size() > MAX_LISTED ? " and " + (items.size() - MAX_LISTED) + " more" : "";
        return items.stream().limit(MAX_LISTED).collect(Collectors.joining(", ", "", more));
    }
}
