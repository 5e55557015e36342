package dev.mikan.internal.egress;

import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The keys under {@code sandbox.egress}.
 *
 * @param hosts where a name really goes. The addresses are unresolved, and a port of 0 keeps the connection's own.
 * @param limit no key, but a conversation's own limit: a host must be on it as well as be allowed
 * @param usesSecrets false where only that limit filters the network. The operator has then allowed no use of bound secrets.
 */
public record EgressSettings(
        List<HostRule> allow,
        List<HostRule> deny,
        Map<HostRule, InetSocketAddress> hosts,
        Optional<Path> caFile,
        Optional<List<HostRule>> limit,
        boolean usesSecrets) {
    public static final EgressSettings NONE = new EgressSettings(List.of(), List.of(), Map.of(), Optional.empty());

    private static final String RULES =
            "a list of hosts with no scheme or path, such as [\"github.com\", \"*.example.com\", \"db.example.com:5432\"]";
    private static final Pattern TARGET =
            Pattern.compile("(?:\\[([0-9A-Fa-f:.]+)]|([A-Za-z0-9_.-]+))(?::([1-9][0-9]{0,4}))?");

    public EgressSettings(
            List<HostRule> allow, List<HostRule> deny, Map<HostRule, InetSocketAddress> hosts, Optional<Path> caFile) {
        this(allow, deny, hosts, caFile, Optional.empty(), true);
    }

    /** Where these settings already filter the network. */
    public EgressSettings limitedTo(List<HostRule> rules) {
        return new EgressSettings(allow, deny, hosts, caFile, Optional.of(rules), usesSecrets);
    }

    /**
     * Where the network would be open. A name of {@code hosts} may lead to a private address, so it keeps its target only on
     * the ports for which the operator has allowed it.
     */
    public EgressSettings allowingOnly(List<HostRule> rules) {
        var allowedTargets = new HashMap<HostRule, InetSocketAddress>();
        for (HostRule name : hosts.keySet()) {
            allow.stream()
                    .filter(rule -> rule.matchesName(name.pattern()))
                    .flatMap(rule -> rule.ports().stream())
                    .forEach(port -> target(name.pattern(), port)
                            .ifPresent(
                                    to -> allowedTargets.put(new HostRule(name.pattern(), OptionalInt.of(port)), to)));
        }
        return new EgressSettings(rules, deny, Map.copyOf(allowedTargets), caFile, Optional.of(rules), false);
    }

    public static EgressSettings read(SettingsSection section) {
        Map<String, String> hosts = section.map(
                "egress.hosts",
                "an object of names and where they go, such as {\"api.example.com\": \"127.0.0.1:8443\"}",
                (name, target) -> {
                    SettingValues.require(!HostRule.parse(name).isWildcard());
                    var unused = target(target);
                    return target;
                });
        return new EgressSettings(
                section.list("egress.allow", RULES, HostRule::parse),
                section.list("egress.deny", RULES, HostRule::parse),
                hosts.entrySet().stream()
                        .collect(Collectors.toUnmodifiableMap(
                                entry -> HostRule.parse(entry.getKey()),
                                entry -> target(entry.getValue()),
                                (first, second) -> first)),
                section.scalar("egress.caFile", "the absolute path of a file of PEM certificates", text -> {
                    SettingValues.require(Path.of(text).isAbsolute());
                    return Path.of(text);
                }));
    }

    private static InetSocketAddress target(String text) {
        Matcher parts = TARGET.matcher(text.strip());
        SettingValues.require(parts.matches());
        return InetSocketAddress.createUnresolved(
                parts.group(1) != null ? parts.group(1) : parts.group(2),
                parts.group(3) == null ? 0 : Integer.parseInt(parts.group(3)));
    }

    /** Where the operator sends this name and port, unresolved. A key with the port wins over one without. */
    public Optional<InetSocketAddress> target(String host, int port) {
        return Optional.ofNullable(hosts.get(new HostRule(host, OptionalInt.of(port))))
                .or(() -> Optional.ofNullable(hosts.get(new HostRule(host, OptionalInt.empty()))))
                .map(to -> to.getPort() == 0 ? InetSocketAddress.createUnresolved(to.getHostString(), port) : to);
    }
}
