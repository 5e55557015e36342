package dev.mikan.tools;

/** Cuts text to fit in a tool's reply. */
final class Excerpt {
    /** A reply may have 50 KB and 2,000 lines. These limits leave room for the notes around the output. */
    static final int MAX_BYTES = 48_000;

    static final int MAX_LINES = 1980;

    private Excerpt() {}

    static boolean fits(String text) {
        return head(text, MAX_BYTES, MAX_LINES).length() == text.length();
    }

    /** The longest start that leaves half of a reply for {@link #lastHalf}. */
    static String firstHalf(String text) {
        return head(text, MAX_BYTES / 2, MAX_LINES / 2);
    }

    static String lastHalf(String text) {
        return tail(text, MAX_BYTES / 2, MAX_LINES / 2);
    }

    /** The longest start within both limits. It ends at a line's end, unless that would waste most of the room. */
    static String head(String text, int bytes, int lines) {
        int end = 0;
        for (int used = 0, breaks = 0; end < text.length() && breaks < lines; ) {
            int c = text.codePointAt(end);
            used += utf8Length(c);
            if (used > bytes) {
                int lineEnd = text.lastIndexOf('\n', end - 1) + 1;
                return text.substring(0, lineEnd > end / 2 ? lineEnd : end);
            }
            breaks += c == '\n' ? 1 : 0;
            end += Character.charCount(c);
        }
        return text.substring(0, end);
    }

    /** The longest end within both limits. It begins at a line's start, unless that would waste most of the room. */
    static String tail(String text, int bytes, int lines) {
        int start = text.length();
        for (int used = 0, breaks = 0; start > 0; ) {
            int c = text.codePointBefore(start);
            if (c == '\n' && start < text.length() && ++breaks == lines) {
                break;
            }
            used += utf8Length(c);
            if (used > bytes) {
                int lineStart = text.indexOf('\n', start - 1) + 1;
                return text.substring(lineStart > 0 && lineStart < (start + text.length()) / 2 ? lineStart : start);
            }
            start -= Character.charCount(c);
        }
        return text.substring(start);
    }

    /** Ends text with a note in brackets, on a line of its own. */
    static String withNote(String text, String note) {
        return text + (text.isEmpty() || text.endsWith("\n") ? "" : "\n") + "[" + note + "]";
    }

    private static int utf8Length(int c) {
        return c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
    }
}
