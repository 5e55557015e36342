package dev.mikan.app.e2b;

import dev.mikan.Egress;
import dev.mikan.internal.util.RequestFields;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** What a program asked of its sandbox's network, kept as it was given, since it is shown again. */
record NetworkRules(Optional<Boolean> allowInternetAccess, List<String> allowOut, List<String> denyOut) {
    /** How the SDKs write "every address". */
    private static final List<String> ALL_TRAFFIC = List.of("0.0.0.0/0", "::/0");

    private static final Pattern ADDRESS = Pattern.compile("[\\d.]+|.*/\\d+|.*:.*:.*");

    /** The fields that a creation's {@code network} and an update have in common. */
    static final List<String> FIELDS = List.of("allowOut", "denyOut", "rules", "egressProxy", "dnsServers");

    /** @param outer has {@code allow_internet_access} */
    static NetworkRules read(RequestFields outer, RequestFields network) {
        if (!network.isEmpty("rules")) {
            throw E2bError.lacks("network.rules", "The operator can bind a secret to hosts instead.");
        }
        if (!network.isEmpty("egressProxy")) {
            throw E2bError.lacks("network.egressProxy", "The operator can give mikan an HTTPS_PROXY.");
        }
        if (!network.isEmpty("dnsServers")) {
            throw E2bError.lacks("network.dnsServers", "Leave it out.");
        }
        var rules = new NetworkRules(
                outer.has("allow_internet_access")
                        ? Optional.of(outer.flag("allow_internet_access"))
                        : Optional.empty(),
                network.list("allowOut"),
                network.list("denyOut"));
        if (!ALL_TRAFFIC.containsAll(rules.denyOut)) {
            throw E2bError.lacks("single addresses in network.denyOut", "Deny all traffic, and allow hosts by name.");
        }
        if (rules.allowOut.stream()
                .anyMatch(host ->
                        !ALL_TRAFFIC.contains(host) && ADDRESS.matcher(host).matches())) {
            throw E2bError.lacks("addresses in network.allowOut", "Allow hosts by name, such as github.com.");
        }
        return rules;
    }

    /** The rules as {@link Egress#setLimit} takes them, or nothing if they narrow nothing. What is allowed wins, as at E2B. */
    Optional<List<String>> limit() {
        boolean narrows = !allowOut.isEmpty() || !denyOut.isEmpty() || !allowInternetAccess.orElse(true);
        return narrows && allowOut.stream().noneMatch(ALL_TRAFFIC::contains) ? Optional.of(allowOut) : Optional.empty();
    }

    void applyTo(Egress egress) {
        limit().ifPresentOrElse(egress::setLimit, egress::removeLimit);
    }
}
