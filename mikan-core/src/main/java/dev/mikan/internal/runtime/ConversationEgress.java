package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.Egress;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.AllowedHosts;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.spi.Network;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A conversation's {@link Egress}. Only adding a host claims its key.
 *
 * @param services empty if no mode is open. The settings alone then say whether the network is filtered.
 */
record ConversationEgress(Store store, Events events, Optional<Services> services, ConversationId id)
        implements Egress {
    /** The list is read for each command and each connection. */
    private static final int MAX_LIMIT_HOSTS = 200;

    ConversationEgress(Services services, ConversationId id) {
        this(services.store(), services.events(), Optional.of(services), id);
    }

    @Override
    public boolean isFiltered() {
        Settings now = settings();
        return services.map(open -> open.isFiltered(now)).orElse(now.network() == Network.FILTERED);
    }

    @Override
    public List<String> allowed() {
        return texts(Stream.concat(settings().egress().allow().stream(), own().stream())
                .toList());
    }

    @Override
    public List<String> denied() {
        return texts(settings().egress().deny());
    }

    @Override
    public List<String> added() {
        return texts(own());
    }

    @Override
    public List<Blocked> blocked() {
        return Detached.call(() -> find().stream()
                .flatMap(conversation -> conversation.blockedHosts().read().stream())
                .map(entry -> new Blocked(entry.host(), entry.port(), entry.count(), entry.last()))
                .toList());
    }

    /** The rules match by a name's end, so a pattern such as {@code *.example.com} can stand for all of its names. */
    @Override
    public boolean allows(String host) {
        HostRule rule = HostRule.parse(host);
        return policy().allows(rule.pattern(), rule.port().orElse(HostRule.HTTPS));
    }

    @Override
    public void allow(String host) {
        HostRule rule = HostRule.parse(host);
        requireCapability();
        var unused = change(
                true,
                list -> list.update(
                        rules -> Stream.concat(rules.stream(), Stream.of(rule)).toList()));
    }

    @Override
    public boolean disallow(String host) {
        HostRule rule = HostRule.parse(host);
        return change(
                false,
                list -> list.update(rules ->
                        rules.stream().filter(other -> !other.equals(rule)).toList()));
    }

    @Override
    public void setAdded(List<String> hosts) {
        List<HostRule> rules = hosts.stream().map(HostRule::parse).toList();
        requireCapability();
        var unused = change(!rules.isEmpty(), list -> list.replace(rules));
    }

    @Override
    public Optional<List<String>> limit() {
        return Detached.call(
                () -> find().flatMap(found -> found.facts().networkLimit()).map(ConversationEgress::texts));
    }

    @Override
    public void setLimit(List<String> hosts) {
        List<HostRule> rules = hosts.stream().map(HostRule::parse).distinct().toList();
        if (rules.size() > MAX_LIMIT_HOSTS) {
            throw new MikanException(
                    MikanException.Kind.TOO_LARGE,
                    "A network limit has at most " + MAX_LIMIT_HOSTS + " hosts. Use a form such as *.example.com.");
        }
        services.ifPresent(open ->
                open.require(rules.isEmpty() ? Capability.LIFECYCLE : Capability.FILTERED_NETWORK, "A network limit"));
        Detached.run(() -> storeLimit(store.conversations().claim(id), Optional.of(rules)));
    }

    @Override
    public void removeLimit() {
        Detached.run(() -> find().ifPresent(found -> storeLimit(found, Optional.empty())));
    }

    private void storeLimit(Conversation conversation, Optional<List<HostRule>> rules) {
        if (!conversation.facts().networkLimit().equals(rules)) {
            conversation.update(facts -> facts.withNetworkLimit(rules));
            events.accept(new Event.NetworkLimitChanged(id, rules.map(ConversationEgress::texts)));
        }
    }

    @Override
    public List<String> bindingNotices(List<String> hosts) {
        if (hosts.isEmpty()) {
            return List.of();
        }
        if (!isFiltered() || !settings().egress().usesSecrets()) {
            return List.of("The network is not filtered, so commands do not get a bound secret at all. The operator can"
                    + " set sandbox.network to \"filtered\", in local, image: or kubernetes:.");
        }
        EgressPolicy policy = policy();
        var notices = new ArrayList<String>();
        for (HostRule rule : hosts.stream().map(HostRule::parse).distinct().toList()) {
            int port = rule.port().orElse(HostRule.HTTPS);
            if (policy.denies(rule.pattern(), port)) {
                notices.add(rule
                        + " is not allowed, so the secret cannot be used there: sandbox.egress.deny forbids it, or this conversation's own limit."
                        + " Only the operator can change that.");
            } else if (!policy.allows(rule.pattern(), port)) {
                notices.add(rule + " is not allowed, so the secret cannot be used there yet. An administrator can allow"
                        + " it with /pi-sandbox allow " + rule + ", and the operator in sandbox.egress.allow.");
            }
        }
        return List.copyOf(notices);
    }

    private boolean change(boolean claim, Predicate<AllowedHosts> change) {
        return Detached.call(() -> {
            Optional<AllowedHosts> changed = (claim
                            ? Optional.of(store.conversations().claim(id))
                            : find())
                    .map(Conversation::allowedHosts)
                    .filter(change);
            changed.ifPresent(list -> events.accept(new Event.EgressChanged(id, texts(list.read()))));
            return changed.isPresent();
        });
    }

    private void requireCapability() {
        services.ifPresent(open -> open.require(Capability.FILTERED_NETWORK, "Allowing a host"));
    }

    private EgressPolicy policy() {
        return new EgressPolicy(settings().egress(), own(), List.of());
    }

    private List<HostRule> own() {
        return Detached.call(() ->
                find().map(conversation -> conversation.allowedHosts().read()).orElse(List.of()));
    }

    private Optional<Conversation> find() {
        return store.conversations().find(id);
    }

    private Settings settings() {
        return store.settingsForUpkeep(id);
    }

    private static List<String> texts(List<HostRule> rules) {
        return rules.stream().map(HostRule::toString).distinct().toList();
    }
}
