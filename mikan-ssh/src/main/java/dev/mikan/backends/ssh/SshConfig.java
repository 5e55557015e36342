package dev.mikan.backends.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What {@code ~/.ssh/config} says about one host. MINA's reader follows no {@code Include} and expands {@code ~} to the
 * JVM's home, so it would connect differently from {@code ssh}.
 */
final class SshConfig {
    private static final Pattern LINE = Pattern.compile("\\s*(\\w+)(?:\\s*=\\s*|\\s+)(.*)");
    private static final Pattern WORD = Pattern.compile("(?:\"[^\"]*\"|'[^']*'|[^\\s\"'])+");
    private static final Pattern QUOTED = Pattern.compile("\"([^\"]*)\"|'([^']*)'");
    private static final int MAX_INCLUDE_DEPTH = 16;

    private final Path home;
    private final String host;
    private final Map<String, List<String>> options = new HashMap<>();

    private SshConfig(Path home, String host) {
        this.home = home;
        this.host = host;
    }

    static SshConfig read(Path home, String host) {
        var config = new SshConfig(home, host);
        config.read(home.resolve(".ssh/config"), 0);
        return config;
    }

    /** The option's first value. {@code keyword} is spelled as in the manual. */
    Optional<String> get(String keyword) {
        return all(keyword).stream().findFirst();
    }

    List<String> all(String keyword) {
        return options.getOrDefault(keyword.toLowerCase(Locale.ROOT), List.of());
    }

    /** Whether the option is set to one of these words. */
    boolean is(String keyword, String... words) {
        return get(keyword)
                .map(value -> List.of(words).contains(value.toLowerCase(Locale.ROOT)))
                .orElse(false);
    }

    /** A count or a port. Zero, which {@code ssh} reads as "the default", is none. */
    Optional<Integer> number(String keyword) {
        return get(keyword)
                .map(value -> {
                    if (!value.matches("\\d{1,5}")) {
                        throw bad(keyword, value, "a number such as 22");
                    }
                    return Integer.valueOf(value);
                })
                .filter(value -> value > 0);
    }

    Optional<Duration> time(String keyword) {
        return get(keyword)
                .filter(value -> !value.equals("none"))
                .map(value -> {
                    if (!value.matches("(?i)\\d{1,6}|(\\d{1,6}h)?(\\d{1,6}m)?(\\d{1,6}s)?") || value.isEmpty()) {
                        throw bad(keyword, value, "a time such as 30 or 2m");
                    }
                    return Duration.parse("PT" + value + (value.matches("\\d+") ? "s" : ""));
                })
                .filter(Duration::isPositive);
    }

    String hostName() {
        return get("HostName").map(name -> name.replace("%h", host)).orElse(host);
    }

    private MikanException bad(String keyword, String value, String example) {
        return new MikanException(
                Kind.INVALID,
                keyword + " in " + home.resolve(".ssh/config") + " is " + Text.quoted(value) + ". Use " + example
                        + ".");
    }

    private void read(Path file, int depth) {
        if (depth > MAX_INCLUDE_DEPTH) {
            throw new MikanException(Kind.INVALID, file + " includes itself. Remove that Include line.");
        }
        boolean applies = true;
        for (String text : new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8)
                .lines()
                .toList()) {
            Matcher line = LINE.matcher(text);
            if (!line.matches()) {
                continue;
            }
            String keyword = line.group(1).toLowerCase(Locale.ROOT);
            List<String> values = words(line.group(2));
            if (keyword.equals("host")) {
                applies = matches(values, host);
            } else if (keyword.equals("match")) {
                applies = meets(values);
            } else if (applies && keyword.equals("include")) {
                values.stream().flatMap(glob -> included(glob).stream()).forEach(next -> read(next, depth + 1));
            } else if (applies && keyword.equals("identityfile")) {
                options.computeIfAbsent(keyword, unused -> new ArrayList<>()).addAll(values);
            } else if (applies) {
                options.putIfAbsent(keyword, values);
            }
        }
    }

    private static List<String> words(String text) {
        return WORD.matcher(text)
                .results()
                .map(word -> word.group())
                .takeWhile(word -> !word.startsWith("#"))
                .map(word -> QUOTED.matcher(word).replaceAll("$1$2"))
                .toList();
    }

    /** A {@code Match} on anything but the host, such as {@code exec}, is taken as not met. */
    private boolean meets(List<String> criteria) {
        for (Iterator<String> words = criteria.iterator(); words.hasNext(); ) {
            String criterion = words.next().toLowerCase(Locale.ROOT);
            boolean met = switch (criterion) {
                case "all", "final" -> true;
                case "host", "originalhost" ->
                    words.hasNext()
                            && matches(
                                    List.of(words.next().split(",", -1)), criterion.equals("host") ? hostName() : host);
                default -> false;
            };
            if (!met) {
                return false;
            }
        }
        return true;
    }

    private List<Path> included(String glob) {
        Path pattern = glob.startsWith("~/")
                ? home.resolve(glob.substring(2))
                : home.resolve(".ssh").resolve(glob);
        List<Path> found = List.of(requireNonNull(pattern.toAbsolutePath().getRoot()));
        for (Path part : pattern.toAbsolutePath()) {
            found = found.stream()
                    .flatMap(directory -> children(directory, part.toString()))
                    .toList();
        }
        return found.stream().filter(Files::isRegularFile).toList();
    }

    private static Stream<Path> children(Path directory, String glob) {
        if (!glob.contains("*") && !glob.contains("?")) {
            return Stream.of(directory.resolve(glob));
        }
        return Files.isDirectory(directory)
                ? PrivateFiles.entries(directory).stream()
                        .filter(entry ->
                                matches(List.of(glob), entry.getFileName().toString()))
                : Stream.empty();
    }

    /** OpenSSH's pattern lists: {@code *} and {@code ?} are wild, and a match that starts with {@code !} rules out. */
    static boolean matches(List<String> patterns, String name) {
        boolean matched = false;
        for (String pattern : patterns) {
            boolean negated = pattern.startsWith("!");
            String regex = Pattern.quote(pattern.substring(negated ? 1 : 0))
                    .replace("*", "\\E.*\\Q")
                    .replace("?", "\\E.\\Q");
            if (Pattern.compile(regex, Pattern.CASE_INSENSITIVE).matcher(name).matches()) {
                if (negated) {
                    return false;
                }
                matched = true;
            }
        }
        return matched;
    }
}
