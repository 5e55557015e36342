package dev.mikan.spi;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parsers for the kinds of value that settings have. Each throws {@link IllegalArgumentException} for a bad one. */
public final class SettingValues {
    private static final Pattern DURATION_PART = Pattern.compile(
            "(\\d{1,9}(?:\\.\\d{1,3})?) *(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) *");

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
        Matcher part = DURATION_PART.matcher(text.toLowerCase(Locale.ROOT));
        Duration total = Duration.ZERO;
        while (part.regionStart() < part.regionEnd()) {
            require(part.lookingAt());
            String unit = part.group(2);
            long millis = switch (unit.charAt(0)) {
                case 's' -> 1000;
                case 'm' -> unit.equals("ms") ? 1 : 60_000;
                case 'h' -> 3_600_000;
                default -> 86_400_000;
            };
            total = total.plusMillis(Math.round(Double.parseDouble(part.group(1)) * millis));
            require(total.compareTo(Duration.ofDays(365)) <= 0);
            part.region(part.end(), part.regionEnd());
        }
        require(total.isPositive());
        return total;
    }

    /** A relative path is refused, because processes that share the settings start in different directories. */
    public static Path hostPath(String text) {
        Path path = text.startsWith("~/") ? Path.of(System.getProperty("user.home"), text.substring(2)) : Path.of(text);
        require(path.isAbsolute());
        return path.normalize();
    }
}
