package dev.mikan.internal.store.settings;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** Values by key, which remembers the keys that were asked for so that it can name the others. */
final class Fields {
    private final Map<?, ?> values;
    private final String source;
    private final String prefix;
    private final Set<String> known = new LinkedHashSet<>();

    /** {@code prefix} leads each key in messages, such as {@code sandbox.}. */
    Fields(Map<?, ?> values, String source, String prefix) {
        this.values = values;
        this.source = source;
        this.prefix = prefix;
    }

    /**
     * A scalar, or nothing if it is missing, null or empty.
     *
     * @param expected follows "must be", and gives an example
     * @param parser throws {@link IllegalArgumentException} or {@link MikanException} for a bad value
     */
    <T> Optional<T> scalar(String key, String expected, Function<String, T> parser) {
        return get(key, expected, value -> parser.apply(Values.text(value)));
    }

    /** A list, which is empty if it is missing. */
    <T> List<T> list(String key, String expected, Function<Object, T> parser) {
        return get(key, expected, value -> {
                    Values.require(value instanceof List<?>);
                    return ((List<?>) value).stream().map(parser).toList();
                })
                .orElse(List.of());
    }

    <T> Optional<T> get(String key, String expected, Function<Object, T> parser) {
        known.add(key);
        Object value = values.get(key);
        if (value == null || value.equals("")) {
            return Optional.empty();
        }
        try {
            return Optional.of(parser.apply(value));
        } catch (IllegalArgumentException | MikanException e) {
            throw new MikanException(
                    Kind.INVALID,
                    source + ": " + prefix + key
                            + (value instanceof String text ? " is " + Text.quoted(text) + ", but it" : "")
                            + " must be " + expected + ".");
        }
    }

    /** Warns of each key that nobody asked for. */
    void warnOfUnknown(Consumer<String> warnings) {
        for (Object key : values.keySet()) {
            if (!known.contains(key.toString())) {
                warnings.accept(source + ": " + Text.line(prefix + key) + " is not a setting, and is ignored."
                        + " The nearest is " + prefix + nearest(key.toString()) + ".");
            }
        }
    }

    /** Also finds a key that stands at the wrong level, and a misspelt group. */
    private String nearest(String unknown) {
        String wanted = Text.line(unknown).toLowerCase(Locale.ROOT);
        var candidates = new LinkedHashSet<>(known);
        known.stream()
                .filter(key -> key.contains("."))
                .forEach(key -> candidates.add(key.substring(0, key.indexOf('.'))));
        return Collections.min(candidates, Comparator.comparingInt(key -> {
            String name = key.toLowerCase(Locale.ROOT);
            return Math.min(
                    Text.distance(wanted, name), 1 + Text.distance(wanted, name.substring(name.indexOf('.') + 1)));
        }));
    }
}
