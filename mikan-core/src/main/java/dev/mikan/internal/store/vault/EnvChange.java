package dev.mikan.internal.store.vault;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.HostRule;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One change of a vault's variables. A bound name stays bound, with its placeholder, unless the change gives it an empty
 * list of hosts. Hosts come only along with a value, so a stored value never goes to a host that its owner did not name.
 *
 * <p>A name that has no binding and is given none, but gets the same value as a bound one, gets that one's hosts too.
 * Otherwise a token that is stored as both {@code GH_TOKEN} and {@code GITHUB_TOKEN} would be hidden under one name alone.
 *
 * @param hosts for some of the names in {@code values}
 * @param isCopy whether it comes from a profile. A name whose hosts that changes gets a new placeholder.
 * @param renewals for the OAuth tokens among the values
 */
record EnvChange(
        Map<String, String> values,
        Map<String, List<HostRule>> hosts,
        Set<String> removed,
        boolean isCopy,
        List<RefreshLine> renewals) {
    static final EnvChange NONE = new EnvChange(Map.of(), Map.of(), Set.of(), false, List.of());

    static EnvChange remove(String name) {
        return new EnvChange(Map.of(), Map.of(), Set.of(name), false, List.of());
    }

    boolean isEmpty() {
        return values.isEmpty() && removed.isEmpty() && renewals.isEmpty();
    }

    /** The text of an {@code env} file after the change. */
    String applyTo(String text) {
        Map<String, BoundLine> stored = EnvFile.boundLines(text);
        var plain = new HashMap<String, String>();
        var bound = new ArrayList<BoundSecret>();
        var hostsOfValue = new HashMap<String, List<HostRule>>();
        values.forEach((name, value) -> ownHosts(name, stored)
                .filter(rules -> !rules.isEmpty())
                .ifPresent(rules -> hostsOfValue.putIfAbsent(value, rules)));
        values.forEach((name, value) -> {
            Optional<BoundLine> line = Optional.ofNullable(stored.get(name));
            List<HostRule> rules = ownHosts(name, stored).orElse(hostsOfValue.getOrDefault(value, List.of()));
            if (rules.isEmpty()) {
                if (line.isPresent() && value.isEmpty()) {
                    throw new MikanException(
                            Kind.INVALID,
                            "The binding of " + name + " is lifted only along with a new value. Give one.");
                }
                plain.put(name, value);
            } else {
                String placeholder = line.flatMap(BoundLine::secret)
                        .filter(kept -> !isCopy || kept.hosts().equals(rules))
                        .map(BoundSecret::placeholder)
                        .orElseGet(() -> Bindings.newPlaceholder(value));
                bound.add(new BoundSecret(name, Bindings.checkValue(name, value), placeholder, rules));
            }
        });
        return EnvFile.withRefreshLines(EnvFile.edit(text, plain, bound, removed), renewals);
    }

    private Optional<List<HostRule>> ownHosts(String name, Map<String, BoundLine> stored) {
        return Optional.ofNullable(hosts.get(name))
                .or(() -> Optional.ofNullable(stored.get(name)).map(EnvChange::hostsToKeep));
    }

    private static List<HostRule> hostsToKeep(BoundLine line) {
        return line.secret()
                .map(BoundSecret::hosts)
                .orElseThrow(() -> new MikanException(
                        Kind.CONFLICT,
                        line.name() + " was bound to hosts, but its line in the vault is damaged. Store it again with"
                                + " its hosts, or remove it first."));
    }

    /** Leaves the values out. */
    @Override
    public String toString() {
        return "EnvChange" + values.keySet();
    }
}
