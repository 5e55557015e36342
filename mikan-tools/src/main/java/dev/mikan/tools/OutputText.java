package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.regex.Pattern;

/** Makes a reply from the text of an {@link OutputCleaner}, with notes on what is left out and on bytes that are not text. */
final class OutputText {
    static final String NUL = "\u2400";
    private static final String INVALID = "\ufffd";

    /** Stray bytes on both sides of a removed sequence can form one of these. */
    private static final Pattern C1_CONTROL = Pattern.compile("[\\x80-\\x9f]");

    private OutputText() {}

    static String decode(byte[] cleaned) {
        return C1_CONTROL.matcher(new String(cleaned, UTF_8)).replaceAll(INVALID);
    }

    /** Output that is shown whole. {@code overwritten} says whether carriage returns may have hidden data. */
    static String whole(String text, boolean overwritten) {
        String legend = legend(text, overwritten);
        return legend.isEmpty() ? text : Excerpt.withNote(text, legend);
    }

    /** The two ends of long output. {@code rest} says how to get what lies between them. */
    static String ends(String head, long size, String rest, String tail, boolean overwritten) {
        String note = "The middle is left out: the output has " + size + " bytes. " + rest + " "
                + legend(head + tail, overwritten);
        return Excerpt.withNote(head, note.strip()) + "\n" + tail;
    }

    private static String legend(String text, boolean overwritten) {
        String symbols = (text.contains(NUL) ? NUL + " stands for a NUL byte. " : "")
                + (text.contains(INVALID) ? INVALID + " stands for bytes that are not UTF-8. " : "")
                + (overwritten
                        ? "Carriage returns overwrote some text, as in a progress display or from a CRLF file. "
                        : "");
        return symbols.isEmpty() ? "" : symbols + "To see the exact bytes, pipe the command through od -c.";
    }
}
