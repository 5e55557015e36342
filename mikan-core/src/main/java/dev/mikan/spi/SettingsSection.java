package dev.mikan.spi;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An object of settings.json, read by key. A key with a dot, such as {@code image.user}, is found both under that name
 * and in the nested object. The section remembers the keys that were asked for, so that it can warn of the others.
 *
 * <p>A template's section is laid over the {@code sandbox} section: a key that it does not hold is read from there.
 */
public final class SettingsSection {
    private final Map<?, ?> values;
    private final String source;
    private final String prefix;
    private final @Nullable SettingsSection base;
    private final Set<String> known = new LinkedHashSet<>();
    private final Set<String> ignoredGroups = new HashSet<>();
    private final List<SettingsSection> nested = new ArrayList<>();

    /**
     * @param values each is a map, a list or a scalar's text
     * @param source what messages call the file
     * @param prefix goes before each key in messages, such as {@code sandbox.}
     */
    public SettingsSection(Map<?, ?> values, String source, String prefix) {
        this(values, source, prefix, null);
    }

    private SettingsSection(Map<?, ?> values, String source, String prefix, @Nullable SettingsSection base) {
        this.values = values;
        this.source = source;
        this.prefix = prefix;
        this.base = base;
    }

    /**
     * A scalar, or nothing if it is missing, null or empty.
     *
     * @param expected follows "must be" in the error, and gives an example
     * @param parser throws {@link IllegalArgumentException} for a bad value; {@link SettingValues} has the usual ones
     */
    public <T> Optional<T> scalar(String key, String expected, Function<String, T> parser) {
        return value(key, expected, value -> parser.apply(SettingValues.text(value)));
    }

    /** {@code true} or {@code false}, which is the default. */
    public boolean flag(String key) {
        return scalar(key, "true or false", SettingValues::flag).orElse(false);
    }

    /** A list of scalars, which is empty if it is missing. */
    public <T> List<T> list(String key, String expected, Function<String, T> parser) {
        return items(key, expected, item -> parser.apply(SettingValues.text(item)));
    }

    /** A list of objects, which is empty if it is missing. */
    public <T> List<T> objects(String key, String expected, Function<SettingsSection, T> parser) {
        if (base != null && written(key) == null) {
            return base.objects(key, expected, parser);
        }
        return items(key, expected, item -> {
            var section = new SettingsSection(asMap(item), source, prefix + key + "[].");
            nested.add(section);
            return parser.apply(section);
        });
    }

    /** An object with any names and scalar values, which is empty if it is missing. A template adds to it, name by name. */
    public Map<String, String> map(String key, String expected) {
        return map(key, expected, (name, value) -> value);
    }

    /** Like {@link #map(String, String)}. {@code parser} gets each name and value, and returns the value. */
    public Map<String, String> map(String key, String expected, BinaryOperator<String> parser) {
        var merged = new HashMap<String, String>();
        if (base != null && written(key) instanceof Map<?, ?>) {
            merged.putAll(base.map(key, expected, parser));
        }
        value(
                        key,
                        expected,
                        value -> asMap(value).entrySet().stream()
                                .collect(Collectors.toUnmodifiableMap(
                                        entry -> SettingValues.text(entry.getKey()),
                                        entry -> parser.apply(
                                                entry.getKey().toString(), SettingValues.text(entry.getValue())))))
                .ifPresent(merged::putAll);
        return Map.copyOf(merged);
    }

    /**
     * An object of objects, each as a section that is laid over this one.
     *
     * @param names the pattern that their names must match
     * @param nameRule follows "A name is" in the error
     */
    public Map<String, SettingsSection> overlays(String key, String expected, String names, String nameRule) {
        var overlays = new TreeMap<String, SettingsSection>();
        value(key, expected, SettingsSection::asMap).orElse(Map.of()).forEach((name, value) -> {
            if (!name.toString().matches(names)) {
                throw refused(key, " has the name " + Text.quoted(name.toString()) + ". A name is " + nameRule + ".");
            }
            if (!(value instanceof Map<?, ?> own)) {
                throw refused(key + "." + name, " must be an object, such as {\"memory\": \"4g\"}.");
            }
            overlays.put(name.toString(), new SettingsSection(own, source, prefix + key + "." + name + ".", this));
        });
        return overlays;
    }

    /** Declares keys that are about the whole installation, so that a template which holds one is refused. */
    public void refuseInTemplate(String... keys) {
        for (String key : keys) {
            if (base != null && written(key) != null) {
                throw refused(
                        key,
                        " is about the whole installation, so a template cannot hold it. Take it out, or set "
                                + base.prefix + key + ".");
            }
        }
    }

    /** Accepts all keys of a group unread. */
    public void ignoreGroup(String group) {
        ignoredGroups.add(group);
    }

    /** Warns of each key that nobody asked for. */
    public void warnOfUnknown(Consumer<String> warnings) {
        Set<String> groups = known.stream()
                .filter(key -> key.contains("."))
                .map(SettingsSection::firstPart)
                .collect(Collectors.toCollection(LinkedHashSet::new));
        values.entrySet().stream()
                .flatMap(entry -> groups.contains(entry.getKey().toString())
                        ? group(entry.getKey().toString()).keySet().stream().map(key -> entry.getKey() + "." + key)
                        : Stream.of(entry.getKey().toString()))
                .filter(key -> !known.contains(key) && !ignoredGroups.contains(firstPart(key)))
                .forEach(key -> warnings.accept(source + ": " + Text.line(prefix + key)
                        + " is not a setting, and is ignored. The nearest is " + prefix + nearest(key, groups) + "."));
        nested.forEach(section -> section.warnOfUnknown(warnings));
    }

    private <T> List<T> items(String key, String expected, Function<Object, T> parser) {
        return value(key, expected, value -> {
                    SettingValues.require(value instanceof List<?>);
                    return ((List<?>) value).stream().map(parser).toList();
                })
                .orElse(List.of());
    }

    /** What this section itself holds for the key. */
    private @Nullable Object written(String key) {
        known.add(key);
        Object flat = values.get(key);
        Object inGroup = key.contains(".") ? group(firstPart(key)).get(key.substring(key.indexOf('.') + 1)) : null;
        if (flat != null && inGroup != null) {
            throw refused(key, " is set twice. Keep one.");
        }
        return flat != null ? flat : inGroup;
    }

    private <T> Optional<T> value(String key, String expected, Function<Object, T> parser) {
        Object value = written(key);
        if (value == null && base != null) {
            return base.value(key, expected, parser);
        }
        if (value == null || value.equals("")) {
            return Optional.empty();
        }
        try {
            return Optional.of(parser.apply(value));
        } catch (IllegalArgumentException | MikanException e) {
            String found = value instanceof String text ? " is " + Text.quoted(text) + ", but it" : "";
            throw refused(key, found + " must be " + expected + ".");
        }
    }

    private Map<?, ?> group(String name) {
        Object group = values.get(name);
        if (group == null || group.equals("")) {
            return Map.of();
        }
        if (group instanceof Map<?, ?> map) {
            return map;
        }
        String key = known.stream()
                .filter(one -> one.startsWith(name + "."))
                .findFirst()
                .orElseThrow();
        throw refused(name, " must be an object, such as {\"" + key.substring(name.length() + 1) + "\": ...}.");
    }

    private static Map<?, ?> asMap(Object value) {
        SettingValues.require(value instanceof Map<?, ?>);
        return (Map<?, ?>) value;
    }

    private static String firstPart(String key) {
        return key.split("\\.", 2)[0];
    }

    /** Also finds a key that stands at the wrong level, and a misspelt group. */
    private String nearest(String unknown, Set<String> groups) {
        String wanted = Text.line(unknown).toLowerCase(Locale.ROOT);
        List<String> candidates = Stream.concat(known.stream(), groups.stream()).toList();
        return Collections.min(candidates, Comparator.comparingInt(key -> {
            String name = key.toLowerCase(Locale.ROOT);
            return Math.min(
                    Text.distance(wanted, name), 1 + Text.distance(wanted, name.substring(name.indexOf('.') + 1)));
        }));
    }

    private MikanException refused(String key, String fault) {
        return new MikanException(Kind.INVALID, source + ": " + prefix + key + fault);
    }
}
