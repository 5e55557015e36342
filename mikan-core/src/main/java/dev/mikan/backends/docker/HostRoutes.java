package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;

/** The address ranges that this machine routes to. A bridge inside one would make part of that range unreachable. */
final class HostRoutes {
    /** A shorter prefix is a default route, or one of the two /1 routes that a VPN replaces it with. */
    private static final int MIN_PREFIX = 8;

    private static final Path LINUX_TABLES = Path.of("/proc/net/fib_trie");

    private HostRoutes() {}

    /** On Linux, the addresses and the routes of every table. Elsewhere, the interfaces' own ranges. */
    static List<Subnet> read() {
        try (InputStream in = new FileInputStream(LINUX_TABLES.toFile())) {
            return parse(new String(in.readAllBytes(), US_ASCII));
        } catch (IOException notLinux) {
            return interfaces();
        }
    }

    /** In the kernel's listing, a line {@code |-- ADDRESS} is followed by a line {@code /PREFIX ...} for each route. */
    static List<Subnet> parse(String trie) {
        var routes = new LinkedHashSet<Subnet>();
        String address = "";
        for (String raw : trie.lines().toList()) {
            String line = raw.strip();
            if (line.startsWith("|-- ")) {
                address = line.substring(4);
            } else if (line.startsWith("/")) {
                Subnet.parse(address + line.split(" ", 2)[0])
                        .filter(route -> route.prefix() >= MIN_PREFIX)
                        .ifPresent(routes::add);
            }
        }
        return List.copyOf(routes);
    }

    private static List<Subnet> interfaces() {
        var ranges = new ArrayList<Subnet>();
        try {
            for (NetworkInterface device : NetworkInterface.networkInterfaces().toList()) {
                for (InterfaceAddress own : device.getInterfaceAddresses()) {
                    Subnet.parse(own.getAddress().getHostAddress() + "/" + own.getNetworkPrefixLength())
                            .filter(range -> range.prefix() >= MIN_PREFIX)
                            .ifPresent(ranges::add);
                }
            }
        } catch (IOException noInterfaces) {
            // With no interfaces, there is no range to avoid.
        }
        return ranges;
    }
}
