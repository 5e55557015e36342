package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.internal.util.TextFiles;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * A vault's {@code env} file, in the format of mikan 0.5.3: {@code NAME=VALUE} lines, from whose values one pair of
 * outer quotes is dropped, with no escapes.
 *
 * <p>That format cannot hold a line break, so such a value is written as {@code #base64 NAME=...}, which 0.5.3 skips.
 * Those lines count only in a file that begins with {@link #HEADER}; every file that 0.5.3 writes begins with a name.
 */
final class EnvFile {
    private static final String HEADER = "# mikan env 2: keep this line first";
    private static final String ENCODED = "#base64 ";

    private EnvFile() {}

    /** The variables, of which the last of a name wins. Lines that set none are skipped. */
    static SortedMap<String, String> parse(String text) {
        var variables = new TreeMap<String, String>();
        List<String> lines = text.lines().toList();
        boolean encoded = hasHeader(lines);
        for (String line : lines) {
            assignment(line, encoded).ifPresent(entry -> variables.put(entry.getKey(), entry.getValue()));
        }
        return variables;
    }

    /** The text with some variables set and others removed. All else stays as it is, comments included. */
    static String edit(String text, Map<String, String> set, Set<String> removed) {
        List<String> lines = text.lines().toList();
        boolean encoded = hasHeader(lines);
        var result = new ArrayList<String>();
        boolean dropping = false;
        for (String line : lines) {
            Optional<String> name = assignment(line, encoded).map(Map.Entry::getKey);
            if (name.isPresent()) {
                dropping = set.containsKey(name.get()) || removed.contains(name.get());
            } else if (line.isBlank() || line.stripLeading().startsWith("#")) {
                dropping = false;
            }
            // 0.5.3 wrote a value's further lines as they were, so they go with the variable above them.
            if (!dropping) {
                result.add(!encoded && isEncoded(line) ? "#" + line : line);
            }
        }
        new TreeMap<>(set).forEach((name, value) -> result.add(format(name, value)));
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
