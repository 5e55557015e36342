package dev.mikan.internal.egress;

import java.util.List;

/**
 * A variable whose value goes only to its hosts. Commands get the placeholder.
 *
 * @param value holds no control character, so it cannot end a header
 * @param placeholder of letters, digits and underscores. It has the length of the first value, unless that was short.
 */
public record BoundSecret(String name, String value, String placeholder, List<HostRule> hosts) {
    /** Whether the value may go to this host over TLS. A host with no port means 443. */
    public boolean isBoundTo(String host, int port) {
        return hosts.stream()
                .anyMatch(rule -> rule.matchesName(host) && rule.port().orElse(HostRule.HTTPS) == port);
    }

    /** Leaves the value out. */
    @Override
    public String toString() {
        return "BoundSecret[" + name + " for " + hosts + "]";
    }
}
