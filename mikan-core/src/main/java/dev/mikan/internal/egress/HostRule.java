package dev.mikan.internal.egress;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One entry of a list of hosts: {@code example.com}, {@code *.example.com} or {@code *}, each with or without a port.
 *
 * @param pattern in lower case, with no dot at its end
 */
public record HostRule(String pattern, OptionalInt port) {
    public static final int HTTP = 80;
    public static final int HTTPS = 443;

    /** The ports that a rule without one allows. */
    public static final List<Integer> WEB_PORTS = List.of(HTTP, HTTPS);

    private static final int MAX_NAME_CHARS = 253;
    private static final Pattern NAME = Pattern.compile("(?:[A-Za-z0-9_-]{1,63}\\.)*[A-Za-z0-9_-]{1,63}");

    /** Resolvers read a name whose last part is a number as an address, as in {@code 127.1} and {@code 0x7f000001}. */
    private static final Pattern ADDRESS = Pattern.compile("(?i)(?:.*\\.)?(?:[0-9]+|0x[0-9a-f]*)");

    private static final Pattern RULE = Pattern.compile("(\\*\\.)?([^:]+)(?::([0-9]{1,5}))?");

    /** Reads a rule, or refuses it with the forms that there are. */
    public static HostRule parse(String text) {
        Matcher parts = RULE.matcher(text.strip());
        if (parts.matches()) {
            OptionalInt port =
                    parts.group(3) == null ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(parts.group(3)));
            boolean wildcard = parts.group(1) != null;
            Optional<String> pattern = !wildcard && parts.group(2).equals("*")
                    ? Optional.of("*")
                    : canonicalName(parts.group(2)).map(name -> wildcard ? "*." + name : name);
            if (pattern.isPresent() && port.orElse(HTTPS) >= 1 && port.orElse(HTTPS) <= 65_535) {
                return new HostRule(pattern.get(), port);
            }
        }
        throw new MikanException(
                MikanException.Kind.INVALID,
                Text.quoted(text) + " is not a host. Write a name with no scheme or path, such as github.com,"
                        + " *.example.com or db.example.com:5432. An IP address needs a name in sandbox.egress.hosts.");
    }

    /** The name in lower case and with no dot at its end. It is empty for an IP address, and for what is no name. */
    public static Optional<String> canonicalName(String text) {
        String name = text.endsWith(".") ? text.substring(0, text.length() - 1) : text;
        return name.length() <= MAX_NAME_CHARS
                        && NAME.matcher(name).matches()
                        && !ADDRESS.matcher(name).matches()
                ? Optional.of(name.toLowerCase(Locale.ROOT))
                : Optional.empty();
    }

    /** Whether it covers this {@linkplain #canonicalName canonical name}. {@code *.example.com} leaves out the bare one. */
    public boolean matchesName(String name) {
        return isWildcard() ? name.endsWith(pattern.substring(1)) : name.equals(pattern);
    }

    public boolean isWildcard() {
        return pattern.startsWith("*");
    }

    /** The ports that it allows. */
    public List<Integer> ports() {
        return port.isPresent() ? List.of(port.getAsInt()) : WEB_PORTS;
    }

    /** The form that {@link #parse} reads. */
    @Override
    public String toString() {
        return port.isPresent() ? pattern + ":" + port.getAsInt() : pattern;
    }
}
