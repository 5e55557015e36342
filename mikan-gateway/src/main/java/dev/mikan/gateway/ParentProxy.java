package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The HTTP proxy that mikan itself must use, from {@code HTTPS_PROXY} and {@code NO_PROXY}. */
final class ParentProxy {
    private final InetSocketAddress address;
    private final String authorizationLine;
    private final List<String> exceptions;

    private ParentProxy(InetSocketAddress address, String authorizationLine, List<String> exceptions) {
        this.address = address;
        this.authorizationLine = authorizationLine;
        this.exceptions = exceptions;
    }

    /** As in curl, the lower-case variables win. A value that cannot be read is refused, and never means "direct". */
    static Optional<ParentProxy> read(Map<String, String> environment) {
        String variable = environment.getOrDefault("https_proxy", "").isBlank() ? "HTTPS_PROXY" : "https_proxy";
        String value = environment.getOrDefault(variable, "").strip();
        if (value.isEmpty()) {
            return Optional.empty();
        }
        Matcher url = Pattern.compile(
                        "(?i)(?:http://)?(?:([^/]*)@)?(?:\\[([0-9a-f:.]+)]|([a-z0-9_.-]+))(?::([1-9][0-9]{0,4}))?/?")
                .matcher(value);
        if (!url.matches()) {
            throw malformed(variable);
        }
        String noProxy = environment.getOrDefault("no_proxy", "");
        try {
            return Optional.of(new ParentProxy(
                    InetSocketAddress.createUnresolved(
                            url.group(2) != null ? url.group(2) : url.group(3),
                            url.group(4) == null ? 80 : Integer.parseInt(url.group(4))),
                    url.group(1) == null ? "" : authorizationLine(url.group(1)),
                    exceptions(noProxy.isBlank() ? environment.getOrDefault("NO_PROXY", "") : noProxy)));
        } catch (IllegalArgumentException badPortOrEscape) {
            throw malformed(variable);
        }
    }

    /** It has no cause and does not quote the value, which may hold a password. */
    private static MikanException malformed(String variable) {
        return new MikanException(
                MikanException.Kind.INVALID,
                "mikan's own " + variable + " is not the URL of a plain HTTP proxy, so a filtered sandbox cannot start."
                        + " Set it to http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, or unset it.");
    }

    private static String authorizationLine(String userInfo) {
        String credentials =
                URLDecoder.decode(userInfo.replace("+", "%2B"), UTF_8) + (userInfo.contains(":") ? "" : ":");
        return "Proxy-Authorization: Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8)) + "\r\n";
    }

    private static List<String> exceptions(String list) {
        return Stream.of(list.toLowerCase(Locale.ROOT).split("[,\\s]+", -1))
                .map(entry -> entry.replaceFirst("^\\*?\\.", ""))
                .filter(entry -> !entry.isEmpty())
                .toList();
    }

    /** Unresolved. */
    InetSocketAddress address() {
        return address;
    }

    /** An entry of {@code NO_PROXY} covers a name and the names under it, on one port or on all. */
    boolean isUsedFor(String name, int port) {
        return exceptions.stream().noneMatch(entry -> {
            String covered = "." + entry;
            return entry.equals("*") || ("." + name).endsWith(covered) || ("." + name + ":" + port).endsWith(covered);
        });
    }

    /** The request that opens a tunnel. It may hold a password. */
    String connectRequest(String name, int port) {
        String target = name + ":" + port;
        return "CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n" + authorizationLine + "\r\n";
    }
}
