package dev.mikan.gateway;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import io.netty.util.NetUtil;
import java.net.Inet4Address;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Answers a sandbox's lookups from its policy alone. No resolver is asked, so a lookup carries nothing out.
 *
 * <p>An allowed name has one IPv4 address and no other record. Every other name gets NXDOMAIN, also when the policy
 * cannot be read, because musl answers SERVFAIL by waiting for seconds. Resolvers ask for A and AAAA together, so only
 * the A query counts as a refusal. It runs on the thread that reads the guest, so a flood of queries slows no other.
 */
final class NameServer {
    private static final Inet4Address LOCALHOST = NetUtil.LOCALHOST4;

    private final NameAddresses addresses;
    private final EgressControl control;

    NameServer(NameAddresses addresses, EgressControl control) {
        this.addresses = addresses;
        this.control = control;
    }

    static boolean isLocalhost(String name) {
        return name.equals("localhost") || name.endsWith(".localhost");
    }

    /** The reply, or no bytes if there is none to send. */
    CompletableFuture<byte[]> answer(byte[] packet) {
        return DnsQuery.parse(packet)
                .map(this::answer)
                .orElseGet(() -> completedFuture(DnsQuery.replyToMalformed(packet)));
    }

    private CompletableFuture<byte[]> answer(DnsQuery query) {
        String name = HostRule.canonicalName(query.name()).orElse(null);
        if (name == null) {
            return completedFuture(query.noSuchName());
        }
        if (isLocalhost(name)) {
            return completedFuture(query.asksForIpv4() ? query.answer(LOCALHOST) : query.noRecords());
        }
        EgressPolicy policy = Refusals.readPolicy(control).orElse(null);
        if (policy == null) {
            return refuse(query, Refusal.NO_POLICY);
        }
        if (policy.ports(name).isEmpty()) {
            return refuse(query, isDenied(policy, name) ? Refusal.DENIED : Refusal.NOT_ALLOWED);
        }
        if (!query.asksForIpv4()) {
            return completedFuture(query.noRecords());
        }
        return addresses.addressOf(policy, name).thenCompose(address -> answer(query, address));
    }

    private CompletableFuture<byte[]> answer(DnsQuery query, Optional<Inet4Address> address) {
        return address.isPresent() ? completedFuture(query.answer(address.get())) : refuse(query, Refusal.UNREACHABLE);
    }

    /** Whether allowing the name would not help, or a rule allows it already and only {@code deny} is in the way. */
    private static boolean isDenied(EgressPolicy policy, String name) {
        return policy.settings().deny().stream()
                .filter(rule -> rule.matchesName(name))
                .anyMatch(rule -> rule.port().isEmpty()
                        || policy.settings().allow().stream().anyMatch(allowed -> allowed.matchesName(name))
                        || policy.added().stream().anyMatch(allowed -> allowed.matchesName(name)));
    }

    private CompletableFuture<byte[]> refuse(DnsQuery query, Refusal why) {
        return query.asksForIpv4()
                ? Refusals.record(control, query.name(), 0, why).thenApply(recorded -> query.noSuchName())
                : completedFuture(query.noSuchName());
    }
}
