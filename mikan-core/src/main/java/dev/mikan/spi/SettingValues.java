package dev.mikan.spi;

import dev.mikan.internal.util.Durations;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;

/** Parsers for the kinds of value that settings have. Each throws {@link IllegalArgumentException} for a bad one. */
public final class SettingValues {
    private SettingValues() {}

    public static void require(boolean condition) {
        if (!condition) {
            throw new IllegalArgumentException();
        }
    }

    public static String text(Object value) {
        require(value instanceof String text && text.chars().noneMatch(Character::isISOControl));
        return value.toString();
    }

    public static Function<String, String> matching(String pattern) {
        return text -> {
            require(text.length() <= 512 && text.matches(pattern));
            return text;
        };
    }

    public static boolean flag(String text) {
        require(text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false"));
        return Boolean.parseBoolean(text);
    }

    public static int count(String text) {
        int count = Integer.parseInt(text);
        require(count > 0);
        return count;
    }

    public static <T extends Enum<T>> Function<String, T> oneOf(Class<T> type) {
        return text -> Enum.valueOf(type, text.toUpperCase(Locale.ROOT));
    }

    /** A number with no unit is refused: other programs mean seconds by it, or milliseconds. */
    public static Duration duration(String text) {
        return Durations.parse(text)
                .filter(time -> time.isPositive() && time.compareTo(Duration.ofDays(365)) <= 0)
                .orElseThrow(IllegalArgumentException::new);
    }

    /** A relative path is refused, because processes that share the settings start in different directories. */
    public static Path hostPath(String text) {
        Path path = text.startsWith("~/") ? Path.of(System.getProperty("user.home"), text.substring(2)) : Path.of(text);
        require(path.isAbsolute());
        return path.normalize();
    }
}
