package dev.mikan.gateway;

import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Tells the addresses of the public internet from those that a name must not lead a sandbox to. */
final class PublicAddresses {
    private static final List<IpSubnetFilterRule> SPECIAL_IPV4 = subnets(
            "0.0.0.0/8", // this host
            "10.0.0.0/8",
            "100.64.0.0/10", // carrier-grade NAT, and some VPNs
            "127.0.0.0/8",
            "168.63.129.16/32", // Azure's service for its virtual machines
            "169.254.0.0/16", // link-local, with most clouds' metadata
            "172.16.0.0/12",
            "192.0.0.0/24",
            "192.0.2.0/24", // documentation
            "192.88.99.0/24", // 6to4 relays
            "192.168.0.0/16",
            "198.18.0.0/15", // benchmarks
            "198.51.100.0/24", // documentation
            "203.0.113.0/24", // documentation
            "224.0.0.0/3"); // multicast, reserved and broadcast

    private static final List<IpSubnetFilterRule> SPECIAL_IPV6 = subnets(
            "2001::/23", // Teredo and other protocols' own
            "2001:db8::/32", // documentation
            "3fff::/20"); // documentation

    private static final byte[] IPV4_MAPPED = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1};
    private static final byte[] NAT64 = {0, 0x64, (byte) 0xff, (byte) 0x9b, 0, 0, 0, 0, 0, 0, 0, 0};
    private static final byte[] SIX_TO_FOUR = {0x20, 0x02};

    private PublicAddresses() {}

    /** An IPv6 address that carries an IPv4 one is judged by that. The machine's own addresses are not public. */
    static boolean isPublic(InetAddress address, HostNetwork host) throws IOException {
        if (address instanceof Inet4Address) {
            return !isIn(SPECIAL_IPV4, address) && !host.isOwn(address);
        }
        byte[] bytes = address.getAddress();
        for (byte[] prefix : List.of(IPV4_MAPPED, NAT64, SIX_TO_FOUR)) {
            if (Arrays.equals(bytes, 0, prefix.length, prefix, 0, prefix.length)) {
                byte[] carried = Arrays.copyOfRange(bytes, prefix.length, prefix.length + 4);
                return isPublic(InetAddress.getByAddress(carried), host) && !host.isOwn(address);
            }
        }
        // Only 2000::/3 is global. That leaves out loopback, unique local, link-local, multicast and IPv4-compatible.
        return (bytes[0] & 0xe0) == 0x20 && !isIn(SPECIAL_IPV6, address) && !host.isOwn(address);
    }

    private static boolean isIn(List<IpSubnetFilterRule> subnets, InetAddress address) {
        var socket = new InetSocketAddress(address, 0);
        return subnets.stream().anyMatch(subnet -> subnet.matches(socket));
    }

    private static List<IpSubnetFilterRule> subnets(String... blocks) {
        return Stream.of(blocks)
                .map(block -> new IpSubnetFilterRule(block, IpFilterRuleType.REJECT))
                .toList();
    }
}
