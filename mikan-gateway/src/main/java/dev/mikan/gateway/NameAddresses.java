package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.egress.HostRule;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32;

/**
 * The loopback addresses that stand for names in one sandbox.
 *
 * <p>HTTP and TLS say which host they want, so names with only those ports share one address. Other protocols do not,
 * so a name with a port of its own in a rule gets an address of its own, in 127.128.0.0/9. The address is a hash of the
 * name, so another mikan process that takes over gives the same one. If two names collide, the later takes the next
 * free address. An address is never taken back, since a program may have kept it; so the table can fill up.
 */
final class NameAddresses {
    static final int MAX_NAMES = 1024;

    /** The last byte is never 0 or 255. */
    private static final int ADDRESSES = 128 * 256 * 254;

    private final GuestNetwork network;
    private final Map<Inet4Address, String> names = new HashMap<>();

    NameAddresses(GuestNetwork network) {
        this.network = network;
    }

    /** Serves programs that looked a name up before this process took over. Names under a wildcard are not known. */
    void listenForExactNames(EgressPolicy policy) {
        var exact = new TreeSet<String>();
        for (List<HostRule> rules : List.of(policy.settings().allow(), policy.added())) {
            for (HostRule rule : rules) {
                if (!rule.isWildcard() && rule.port().isPresent()) {
                    exact.add(rule.pattern());
                }
            }
        }
        for (String name : exact) {
            var unused = addressOf(policy, name);
        }
    }

    /** Where an allowed name is served, once the helper listens there. Empty if it can listen on none of its ports. */
    CompletableFuture<Optional<Inet4Address>> addressOf(EgressPolicy policy, String name) {
        var ports = policy.ports(name);
        Optional<Inet4Address> shared = ports.contains(HostRule.HTTP) || ports.contains(HostRule.HTTPS)
                ? Optional.of(GuestNetwork.WEB_ADDRESS)
                : Optional.empty();
        Optional<Inet4Address> own =
                ports.stream().anyMatch(port -> policy.allowsAnyProtocol(name, port)) ? assign(name) : Optional.empty();
        if (own.isEmpty()) {
            return CompletableFuture.completedFuture(shared);
        }
        // Its own address is better only if it serves all that the shared one does, and a port that a rule names.
        var everyWebPort = CompletableFuture.completedFuture(true);
        var someNamedPort = CompletableFuture.completedFuture(false);
        for (int port : ports) {
            CompletableFuture<Boolean> listens = network.listen(own.get(), port).exceptionally(failure -> false);
            if (HostRule.WEB_PORTS.contains(port)) {
                everyWebPort = everyWebPort.thenCombine(listens, Boolean::logicalAnd);
            }
            if (policy.allowsAnyProtocol(name, port)) {
                someNamedPort = someNamedPort.thenCombine(listens, Boolean::logicalOr);
            }
        }
        return everyWebPort.thenCombine(someNamedPort, (web, named) -> web && named ? own : shared);
    }

    /** The name whose own address this is. */
    synchronized Optional<String> nameAt(Inet4Address address) {
        return Optional.ofNullable(names.get(address));
    }

    private synchronized Optional<Inet4Address> assign(String name) {
        for (int slot = firstSlot(name); ; slot = (slot + 1) % ADDRESSES) {
            Inet4Address address = address(slot);
            String holder = names.get(address);
            if (holder == null && names.size() >= MAX_NAMES) {
                return Optional.empty();
            }
            if (holder == null || holder.equals(name)) {
                names.put(address, name);
                return Optional.of(address);
            }
        }
    }

    static int firstSlot(String name) {
        var hash = new CRC32();
        hash.update(name.getBytes(US_ASCII));
        return (int) (hash.getValue() % ADDRESSES);
    }

    private static Inet4Address address(int slot) {
        int network = slot / 254;
        String literal = "127." + (128 + network / 256) + "." + network % 256 + "." + (1 + slot % 254);
        return (Inet4Address) new InetSocketAddress(literal, 0).getAddress();
    }
}
