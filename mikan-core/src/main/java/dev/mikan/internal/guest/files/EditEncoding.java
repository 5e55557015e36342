package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.util.TextStats;
import java.nio.charset.Charset;
import java.util.Optional;

/**
 * Says in which encoding an edit may add text to a file, so that the file never ends up with two.
 *
 * <p>A file that is UTF-8, but for stray bytes, gets UTF-8. One that reads as Western European text gets the characters
 * of Latin-1, which Windows-1252 shares. Any other gets only ASCII.
 */
final class EditEncoding {
    /** Windows-1252 lacks these bytes or hardly uses them, and most of Shift-JIS's characters start with one. */
    private static final String NOT_WESTERN = "\201\202\203\210\211\213\215\217\220\230\233\235";

    /** Accented letters stand alone or in pairs. Other scripts make runs of at least this many bytes beyond ASCII. */
    private static final int LONG_RUN = 3;

    private final TextStats stats;
    private long highBytes;
    private long inLongRuns;
    private int run;
    private boolean notWestern;

    EditEncoding(TextStats stats) {
        this.stats = stats;
    }

    /** Takes the file's next byte. */
    void add(byte next) {
        if (next >= 0) {
            run = 0;
            return;
        }
        highBytes++;
        run++;
        inLongRuns += run == LONG_RUN ? LONG_RUN : run > LONG_RUN ? 1 : 0;
        notWestern |= NOT_WESTERN.indexOf(next & 0xff) >= 0;
    }

    /** Empty if it is in doubt. */
    Optional<Charset> charset() {
        if (stats.isUtf8() || stats.wideCharacters() > stats.malformed()) {
            return Optional.of(UTF_8);
        }
        // Now and then, two bytes of Latin-1 make a character of UTF-8 by chance.
        boolean western = !notWestern && inLongRuns * 2 <= highBytes && stats.wideCharacters() * 10 < stats.malformed();
        return western ? Optional.of(ISO_8859_1) : Optional.empty();
    }
}
