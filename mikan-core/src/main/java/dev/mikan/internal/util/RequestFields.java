package dev.mikan.internal.util;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a request or a tool call. A null counts as absent, and a number or a boolean may come as a string, as
 * models often send them. An unknown name is refused, so that a misspelt field is never silently ignored.
 */
public final class RequestFields {
    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,18}(\\.\\d{1,18})?");

    private final Map<String, ? extends @Nullable Object> members;

    public RequestFields(Map<String, ? extends @Nullable Object> members, Collection<String> known) {
        for (String name : members.keySet()) {
            if (!known.contains(name)) {
                throw new MikanException(
                        Kind.INVALID,
                        "There is no field " + Text.quoted(name) + ". Use " + String.join(", ", known) + ".");
            }
        }
        this.members = members;
    }

    public boolean has(String name) {
        return members.get(name) != null;
    }

    public String requiredText(String name) {
        return text(name)
                .orElseThrow(() ->
                        new MikanException(Kind.INVALID, "The field '" + name + "' is missing. Add it, as a string."));
    }

    public Optional<String> text(String name) {
        return switch (members.get(name)) {
            case null -> Optional.empty();
            case String text -> Optional.of(text);
            default -> throw mustBe(name, "a string");
        };
    }

    /** A string, or a number written out, for values such as {@code 0.5} and {@code "2g"}. */
    public Optional<String> quantity(String name) {
        return members.get(name) instanceof Number number && Double.isFinite(number.doubleValue())
                ? Optional.of(new BigDecimal(number.toString()).toPlainString())
                : text(name);
    }

    public boolean flag(String name) {
        return switch (String.valueOf(members.get(name))) {
            case "true" -> true;
            case "false", "null" -> false;
            default -> throw mustBe(name, "true or false");
        };
    }

    public Optional<Duration> seconds(String name) {
        String kind = "a number of seconds above zero, such as 30";
        return number(name, kind).map(seconds -> {
            if (seconds <= 0) {
                throw mustBe(name, kind);
            }
            return Duration.ofMillis((long) Math.ceil(seconds * 1000));
        });
    }

    public Optional<Long> count(String name, long min) {
        String kind = "a whole number from " + min + " up";
        return number(name, kind).map(number -> {
            if (number < min || number != Math.rint(number)) {
                throw mustBe(name, kind);
            }
            return number.longValue();
        });
    }

    /** An object whose values are strings. Empty if it was left out. */
    public Map<String, String> texts(String name) {
        var texts = new LinkedHashMap<String, String>();
        if (members.get(name) instanceof Map<?, ?> object) {
            object.forEach((key, value) -> {
                if (!(value instanceof String text)) {
                    throw mustBe(name, "an object whose values are strings");
                }
                texts.put(key.toString(), text);
            });
        } else if (has(name)) {
            throw mustBe(name, "an object whose values are strings");
        }
        return texts;
    }

    /** An object with these fields. It has none if it was left out. */
    public RequestFields object(String name, String... known) {
        var fields = new LinkedHashMap<String, @Nullable Object>();
        if (members.get(name) instanceof Map<?, ?> object) {
            object.forEach((key, value) -> fields.put(key.toString(), value));
        } else if (has(name)) {
            throw mustBe(name, "an object");
        }
        return new RequestFields(fields, List.of(known));
    }

    /** Whether it was left out, or is an empty string, array or object. */
    public boolean isEmpty(String name) {
        return !has(name) || List.of("", List.of(), Map.of()).contains(members.get(name));
    }

    /** An array of strings. Empty if it was left out. */
    public List<String> list(String name) {
        if (!has(name)) {
            return List.of();
        }
        if (members.get(name) instanceof List<?> items && items.stream().allMatch(String.class::isInstance)) {
            return items.stream().map(String.class::cast).toList();
        }
        throw mustBe(name, "an array of strings");
    }

    /** One of {@code choices}; the first if it was left out. */
    public String choice(String name, String... choices) {
        String chosen = text(name).orElse(choices[0]);
        if (!List.of(choices).contains(chosen)) {
            throw mustBe(name, "one of " + String.join(", ", choices));
        }
        return chosen;
    }

    private Optional<Double> number(String name, String kind) {
        return switch (members.get(name)) {
            case null -> Optional.empty();
            case Number number -> Optional.of(number.doubleValue());
            case String text when NUMBER.matcher(text).matches() -> Optional.of(Double.parseDouble(text));
            default -> throw mustBe(name, kind);
        };
    }

    private static MikanException mustBe(String name, String kind) {
        return new MikanException(Kind.INVALID, "The field '" + name + "' must be " + kind + ".");
    }
}
