package dev.mikan.internal.egress;

import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one conversation may reach at one moment. Every name given to it is {@linkplain HostRule#canonicalName canonical}.
 *
 * @param added the conversation's own list, which counts beside that of the settings
 */
public record EgressPolicy(EgressSettings settings, List<HostRule> added, List<BoundSecret> secrets) {
    public static final EgressPolicy CLOSED = new EgressPolicy(EgressSettings.NONE, List.of(), List.of());

    public boolean allows(String host, int port) {
        return !denies(host, port)
                && allowRules(host).anyMatch(rule -> rule.ports().contains(port));
    }

    /** Whether {@code deny} or the conversation's limit forbids it. A rule of {@code deny} with no port covers every port. */
    public boolean denies(String host, int port) {
        return isBeyondLimit(host, port)
                || settings.deny().stream()
                        .anyMatch(rule -> rule.matchesName(host) && rule.port().orElse(port) == port);
    }

    /** Every port on which the host may be reached. With none, the name does not resolve. */
    public SortedSet<Integer> ports(String host) {
        return allowRules(host)
                .flatMap(rule -> rule.ports().stream())
                .filter(port -> !denies(host, port))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** Whether a rule names this very port, so that it carries any TCP and not only HTTP or TLS. */
    public boolean allowsAnyProtocol(String host, int port) {
        return !denies(host, port)
                && allowRules(host).anyMatch(rule -> rule.port().orElse(0) == port);
    }

    /** The secrets whose values may go to this host. If there are any, the gateway ends the TLS. */
    public List<BoundSecret> secretsFor(String host, int port) {
        return secrets.stream()
                .filter(secret -> settings.usesSecrets() && secret.isBoundTo(host, port))
                .toList();
    }

    private boolean isBeyondLimit(String host, int port) {
        return settings.limit()
                .filter(rules -> rules.stream()
                        .noneMatch(
                                rule -> rule.matchesName(host) && rule.ports().contains(port)))
                .isPresent();
    }

    private Stream<HostRule> allowRules(String host) {
        return Stream.concat(settings.allow().stream(), added.stream()).filter(rule -> rule.matchesName(host));
    }
}
