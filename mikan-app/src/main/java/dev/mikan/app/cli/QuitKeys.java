package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Spots the way out of a stuck {@code mikan shell}. It only watches, so no key is held back from the program. */
final class QuitKeys {
    static final String HELP = "To end a session that is stuck, press Ctrl-] three times within a second.";

    private static final int PRESSES = 3;
    private static final Duration WITHIN = Duration.ofSeconds(1);

    /** A program such as vim or fish can switch the terminal to xterm's or kitty's longer codes for keys. */
    private static final Pattern KEY = Pattern.compile("(?<press>\\x1d|\\e\\[27;5;93~|\\e\\[93;(5|69|133|197)(:1)?u)"
            + "|(?<release>\\e\\[[\\d;]+:3u)"
            + "|[^\\e\\x1d]+|\\e");

    private final Deque<Long> pressTimes = new ArrayDeque<>();

    /** Takes the next input, and tells whether it completes three presses in a row. */
    boolean areCompletedBy(byte[] input, long nanoTime) {
        Matcher key = KEY.matcher(new String(input, ISO_8859_1));
        while (key.find()) {
            if (key.group("press") != null) {
                pressTimes.removeIf(time -> nanoTime - time > WITHIN.toNanos());
                pressTimes.add(nanoTime);
                if (pressTimes.size() >= PRESSES) {
                    return true;
                }
            } else if (key.group("release") == null) {
                pressTimes.clear();
            }
        }
        return false;
    }
}
