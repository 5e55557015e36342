package dev.mikan.internal.util;

import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The one syntax for durations, in settings and on the command line. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?|\\.\\d{1,9}) *"
            + "(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) *");

    private Durations() {}

    /**
     * Reads one or more numbers, each with a unit: {@code 500ms}, {@code 1.5h}, {@code 1 hour 30 min}. Anything else
     * gives nothing, a bare number included. The caller checks the range, so zero is a duration.
     */
    public static Optional<Duration> parse(String text) {
        Matcher part = PART.matcher(text.strip().toLowerCase(Locale.ROOT));
        double total = 0;
        do {
            if (!part.lookingAt()) {
                return Optional.empty();
            }
            long unitMillis = switch (part.group(2).charAt(0)) {
                case 's' -> 1000;
                case 'm' -> part.group(2).equals("ms") ? 1 : 60_000;
                case 'h' -> 3_600_000;
                default -> 86_400_000;
            };
            total += Math.floor(Double.parseDouble(part.group(1)) * unitMillis + 0.5);
            part.region(part.end(), part.regionEnd());
        } while (part.regionStart() < part.regionEnd());
        return Optional.of(Duration.ofMillis((long) total));
    }
}
