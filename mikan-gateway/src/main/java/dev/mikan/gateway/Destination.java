package dev.mikan.gateway;

import dev.mikan.gateway.http.RefusedException;
import dev.mikan.internal.egress.Refusal;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Where to connect for one allowed name. The methods that find it may block.
 *
 * @param addresses resolved and checked, in the order in which to try them
 * @param proxyRequest present if they are a proxy's
 */
record Destination(List<InetSocketAddress> addresses, Optional<String> proxyRequest) {
    private static final int MAX_PER_FAMILY = 3;

    /** An entry of {@code sandbox.egress.hosts}. The operator chose it, so any address will do. */
    static Destination chosen(InetSocketAddress target, HostNetwork host) throws IOException {
        return new Destination(withPort(host.resolve(target.getHostString()), target.getPort()), Optional.empty());
    }

    /** The name's public addresses. It is resolved once, so the addresses that were checked are those dialled. */
    static Destination direct(String name, int port, HostNetwork host) throws IOException, RefusedException {
        List<InetAddress> found = host.resolve(name);
        List<InetAddress> usable = publicOnes(found, host);
        if (usable.isEmpty() && !found.isEmpty()) {
            throw privateAddress(name);
        }
        return new Destination(withPort(usable, port), Optional.empty());
    }

    /**
     * The proxy picks the address, so the name must have none that is private. Behind a proxy, names often do not resolve
     * at all; the proxy alone then decides.
     */
    static Destination proxied(String name, int port, ParentProxy proxy, HostNetwork host)
            throws IOException, RefusedException {
        List<InetAddress> found;
        try {
            found = host.resolve(name);
        } catch (UnknownHostException e) {
            found = List.of();
        }
        if (publicOnes(found, host).size() < found.size()) {
            throw privateAddress(name);
        }
        return new Destination(
                chosen(proxy.address(), host).addresses(), Optional.of(proxy.connectRequest(name, port)));
    }

    static RefusedException privateAddress(String name) {
        return new RefusedException(
                Refusal.PRIVATE_ADDRESS,
                name + " resolves to an address that is not public. To reach it, name it in sandbox.egress.hosts.");
    }

    private static List<InetAddress> publicOnes(List<InetAddress> addresses, HostNetwork host) throws IOException {
        var usable = new ArrayList<InetAddress>();
        for (InetAddress address : addresses) {
            if (PublicAddresses.isPublic(address, host)) {
                usable.add(address);
            }
        }
        return usable;
    }

    private static List<InetSocketAddress> withPort(List<InetAddress> addresses, int port) {
        return Stream.concat(
                        addresses.stream()
                                .filter(Inet4Address.class::isInstance)
                                .limit(MAX_PER_FAMILY),
                        addresses.stream()
                                .filter(address -> !(address instanceof Inet4Address))
                                .limit(MAX_PER_FAMILY))
                .map(address -> new InetSocketAddress(address, port))
                .toList();
    }

    /** Leaves out the request, which may hold a password. */
    @Override
    public String toString() {
        return addresses.toString();
    }
}
