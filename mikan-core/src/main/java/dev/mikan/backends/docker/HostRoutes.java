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

/** The ranges that this machine already reaches. A bridge inside one of them would cut it off from part of it. */
final class HostRoutes {
    /** Anything wider is a default route, or one of the halves that a VPN puts in its place. */
    private static final int WIDEST = 8;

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
                        .filter(route -> route.prefix() >= WIDEST)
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
                            .filter(range -> range.prefix() >= WIDEST)
                            .ifPresent(ranges::add);
                }
            }
        } catch (IOException noInterfaces) {
            // Then none can be in the way.
        }
        return ranges;
    }
}
