package dev.mikan.tools;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The notes that {@code read} puts after a file's text, and the check that one is not written into the file. */
final class ReadNotes {
    /** No note is longer. */
    static final int MAX_BYTES = 2000;

    static final String CONTROLS =
            "Control characters are shown as symbols, such as \u241b for escape. write and edit turn them back in this file.";

    private static final Pattern AT_END = Pattern.compile(
            "(?m)^(\\[(Lines \\d+ to \\d+ of .*For more, pass offset|Line \\d+ is cut, because|This file is not UTF-8 \\(see"
                    + "|Control characters are shown as symbols|The file's exact path is |Only white space\\.).*])\\s*\\z");

    private ReadNotes() {}

    static String page(long first, long last, String total) {
        return "Lines " + first + " to " + last + " of " + total + ". For more, pass offset " + (last + 1) + ".";
    }

    static String cutLine(long line) {
        return "Line " + line + " is cut, because it is longer than a reply. See the rest with bash, as with"
                + " cut -c. Any further lines begin at offset " + (line + 1) + ".";
    }

    static String notUtf8(long line) {
        return "This file is not UTF-8 (see line " + line + "), and " + StandIns.NOT_UTF_8
                + " stands for its other bytes. To see"
                + " them, use bash, as with iconv -f ENCODING -t UTF-8. To keep them, use edit and not write.";
    }

    static String realName(String quotedPath) {
        return "The file's exact path is " + quotedPath + ".";
    }

    /** The note that is the text's last line, with its brackets. */
    static Optional<String> atEndOf(String text) {
        Matcher note = AT_END.matcher(text);
        return note.find() ? Optional.of(note.group(1)) : Optional.empty();
    }
}
