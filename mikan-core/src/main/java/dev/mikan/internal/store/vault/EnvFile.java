package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.util.TextFiles;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A vault's {@code env} file, in the format of mikan 0.5.3: {@code NAME=VALUE} lines, from whose values one pair of
 * outer quotes is dropped, with no escapes.
 *
 * <p>That format cannot hold a line break, so such a value is written as {@code #base64 NAME=...}, which 0.5.3 skips.
 * Those lines count only in a file that begins with {@link #HEADER}; every file that 0.5.3 writes begins with a name.
 *
 * <p>A secret that is bound to hosts is a {@link BoundLine}, which counts with or without the header. So does a {@link
 * RefreshLine}.
 */
final class EnvFile {
    private static final String HEADER = "# mikan env 2: keep this line first";
    private static final String ENCODED = "#base64 ";

    private EnvFile() {}

    /** The variables that are not bound, of which the last of a name wins. Lines that set none are skipped. */
    static SortedMap<String, String> parse(String text) {
        var variables = new TreeMap<String, String>();
        List<String> lines = text.lines().toList();
        boolean encoded = hasHeader(lines);
        for (String line : lines) {
            assignment(line, encoded).ifPresent(entry -> variables.put(entry.getKey(), entry.getValue()));
        }
        return variables;
    }

    /** The bound secrets by name, of which the last of a name wins. */
    static SortedMap<String, BoundLine> boundLines(String text) {
        var bound = new TreeMap<String, BoundLine>();
        text.lines().forEach(line -> BoundLine.parse(trim(line)).ifPresent(found -> bound.put(found.name(), found)));
        return bound;
    }

    /** The value of each variable, bound or not. */
    static Map<String, String> values(String text) {
        Map<String, String> values = parse(text);
        boundLines(text).forEach((name, line) -> line.secret().ifPresent(secret -> values.put(name, secret.value())));
        return values;
    }

    /** The lines for the tokens that a variable still holds. Of two for one sign-in, the last wins. */
    static List<RefreshLine> refreshLines(String text) {
        if (!text.contains(RefreshLine.MARK)) {
            return List.of();
        }
        var byId = new LinkedHashMap<String, RefreshLine>();
        text.lines().forEach(line -> RefreshLine.parse(trim(line)).ifPresent(found -> byId.put(found.id(), found)));
        Map<String, String> values = values(text);
        return byId.values().stream()
                .filter(line -> !line.namesIn(values).isEmpty())
                .toList();
    }

    /** The text with these lines added, and without those that no longer count. */
    static String withRefreshLines(String text, List<RefreshLine> added) {
        String all = text + added.stream().map(line -> line.format() + "\n").collect(Collectors.joining());
        return Stream.concat(
                        text.lines().filter(line -> !trim(line).startsWith(RefreshLine.MARK)),
                        refreshLines(all).stream().map(RefreshLine::format))
                .map(line -> line + "\n")
                .collect(Collectors.joining());
    }

    static String edit(String text, Map<String, String> set, Set<String> removed) {
        return edit(text, set, List.of(), removed);
    }

    /**
     * The text with some variables set, some bound and others removed. Each of those names loses its earlier lines of
     * both kinds. All else stays as it is, comments included.
     */
    static String edit(String text, Map<String, String> set, List<BoundSecret> bound, Set<String> removed) {
        var replaced = new HashSet<>(removed);
        replaced.addAll(set.keySet());
        bound.forEach(secret -> replaced.add(secret.name()));
        List<String> lines = text.lines().toList();
        boolean encoded = hasHeader(lines);
        var result = new ArrayList<String>();
        boolean dropping = false;
        for (String line : lines) {
            Optional<String> name = assignment(line, encoded).map(Map.Entry::getKey);
            Optional<BoundLine> binding = BoundLine.parse(trim(line));
            if (name.isPresent()) {
                dropping = replaced.contains(name.get());
            } else if (binding.isPresent()
                    || line.isBlank()
                    || line.stripLeading().startsWith("#")) {
                dropping = false;
            }
            boolean replacedBinding =
                    binding.filter(found -> replaced.contains(found.name())).isPresent();
            // 0.5.3 wrote a value's further lines as they were, so they go with the variable above them.
            if (!dropping && !replacedBinding) {
                result.add(!encoded && isEncoded(line) ? "#" + line : line);
            }
        }
        new TreeMap<>(set).forEach((name, value) -> result.add(format(name, value)));
        bound.stream().map(BoundLine::format).sorted().forEach(result::add);
        if (!encoded && result.stream().anyMatch(EnvFile::isEncoded)) {
            result.addFirst(HEADER);
        } else if (!encoded && hasHeader(result)) {
            result.removeFirst();
        }
        return result.stream().map(line -> line + "\n").collect(Collectors.joining());
    }

    private static boolean hasHeader(List<String> lines) {
        return !lines.isEmpty() && trim(lines.getFirst()).equals(HEADER);
    }

    private static boolean isEncoded(String line) {
        return trim(line).startsWith(ENCODED);
    }

    private static String format(String name, String value) {
        if (value.indexOf('\n') >= 0 || value.indexOf('\r') >= 0) {
            return ENCODED + name + "=" + Base64.getEncoder().encodeToString(value.getBytes(UTF_8));
        }
        boolean bare = trim(value).equals(value) && !value.startsWith("\"") && !value.startsWith("'");
        return name + "=" + (bare ? value : '"' + value + '"');
    }

    private static Optional<Map.Entry<String, String>> assignment(String line, boolean allowEncoded) {
        boolean encoded = allowEncoded && isEncoded(line);
        String text = trim(line).substring(encoded ? ENCODED.length() : 0);
        int equals = text.indexOf('=');
        String name = trim(text.substring(0, Math.max(equals, 0)));
        if (!EnvName.isValid(name)) {
            return Optional.empty();
        }
        String value = text.substring(equals + 1);
        try {
            return Optional.of(
                    Map.entry(name, encoded ? new String(Base64.getDecoder().decode(value), UTF_8) : unquote(value)));
        } catch (IllegalArgumentException notBase64) {
            return Optional.empty();
        }
    }

    private static String unquote(String value) {
        boolean quoted = value.length() >= 2
                && (value.startsWith("\"") || value.startsWith("'"))
                && value.endsWith(value.substring(0, 1));
        return quoted ? value.substring(1, value.length() - 1) : value;
    }

    /** Trims what JavaScript trims, as 0.5.3 did. */
    private static String trim(String text) {
        return TextFiles.trim(text, EnvFile::isSpace);
    }

    private static boolean isSpace(char c) {
        return (c >= '\t' && c <= '\r') || Character.isSpaceChar(c) || c == '\ufeff';
    }
}
