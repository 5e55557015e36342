package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.util.BytePattern;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Tells a model why its {@code oldText} did not match, and shows the lines that it probably meant. It only advises: a guess
 * at indentation could break a program. It sees only what {@code read} shows, so it tells nothing of a masked value.
 */
final class NearMiss {
    private static final int MAX_SHOWN_BYTES = 6000;
    private static final int MAX_SHOWN_LINES = 60;
    private static final int MAX_SOUGHT_CHARS = 200_000;

    /** A shorter text turns up by chance. */
    private static final int MIN_TELLING_LENGTH = 8;

    private static final int MAX_ANCHORS = 20;
    private static final Pattern WHITE_SPACE = Pattern.compile("\\s+");
    private static final Pattern LINE_NUMBER = Pattern.compile("(?m)^ *\\d+(\\t|: ?|\\u2192| ?\\| ?)");
    private static final String GENERAL = "Read the file again, and copy the text exactly, white space included.";

    /** Both count from 0, and {@code last} is included. */
    private record Lines(int first, int last) {}

    private final String text;

    /** The text as {@link #loose} leaves it, with its line feeds. */
    private final byte[] looseText;

    private NearMiss(String text) {
        this.text = text;
        this.looseText = text.lines()
                .map(NearMiss::loose)
                .collect(Collectors.joining("\n"))
                .getBytes(UTF_8);
    }

    static String advice(String shownFile, String oldText, String newText) {
        return oldText.length() > MAX_SOUGHT_CHARS ? GENERAL : new NearMiss(shownFile).advise(oldText, newText);
    }

    /** LF and CRLF match each other, as in an edit. */
    static boolean occursTwice(String shownFile, String oldText) {
        return count(shownFile, oldText) > 1;
    }

    private String advise(String oldText, String newText) {
        if (count(text, oldText) > 0) {
            // It shows, but is not in the file.
            return "It begins or ends inside a stand-in such as [masked NAME]. Include all of that, or none of it.";
        }
        String unescaped = oldText.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
        String unnumbered = LINE_NUMBER.matcher(oldText).replaceAll("");
        return find(oldText)
                .map(lines -> show("It differs only in white space, quotes or dashes from", lines, oldText))
                .or(() -> find(unnumbered).map(lines -> show("Leave out the line numbers. See", lines, oldText)))
                .or(() -> find(unescaped)
                        .map(lines -> show(
                                "It has backslashes that the file lacks, as in \\n for a line end. See",
                                lines,
                                oldText)))
                .or(() -> newText.strip().length() >= MIN_TELLING_LENGTH
                                && !oldText.contains(newText)
                                && count(text, newText) > 0
                        ? Optional.of(
                                "The file has newText already, so this edit may have been made before. " + GENERAL)
                        : Optional.empty())
                .or(() -> nearest(oldText).map(lines -> show("The nearest is in", lines, oldText)))
                .orElse(GENERAL);
    }

    /** Where the text would lie, going by its longest line that the file has, or else by the start or end of that line. */
    private Optional<Lines> nearest(String oldText) {
        List<String> lines = oldText.lines().toList();
        List<String> longest = lines.stream()
                .filter(line -> loose(line).length() >= MIN_TELLING_LENGTH)
                .sorted(Comparator.comparingInt(line -> -line.strip().length()))
                .limit(MAX_ANCHORS)
                .toList();
        for (int part = 0; part < 3; part++) {
            for (String line : longest) {
                String whole = loose(line);
                int half = Math.max(MIN_TELLING_LENGTH, whole.length() / 2);
                Optional<Lines> found = find(
                        part == 0
                                ? whole
                                : part == 1 ? whole.substring(0, half) : whole.substring(whole.length() - half));
                if (found.isPresent()) {
                    int first = found.get().first() - lines.indexOf(line);
                    return Optional.of(new Lines(Math.max(0, first), first + lines.size() - 1));
                }
            }
        }
        return Optional.empty();
    }

    /** The first place where the text occurs, if white space and the kind of quotes do not count. */
    private Optional<Lines> find(String sought) {
        byte[] bytes = loose(sought).getBytes(UTF_8);
        if (bytes.length == 0) {
            return Optional.empty();
        }
        var pattern = new BytePattern(bytes);
        int line = 0;
        for (int i = 0, matched = 0; i < looseText.length; i++) {
            if (looseText[i] == '\n') {
                line++;
                continue;
            }
            matched = pattern.advance(matched, looseText[i]);
            if (matched == bytes.length) {
                return Optional.of(new Lines(line - lineEndsWithin(i, bytes.length), line));
            }
        }
        return Optional.empty();
    }

    /** For a match that ends at {@code last}, and has {@code length} bytes besides its line ends. */
    private int lineEndsWithin(int last, int length) {
        int ends = 0;
        for (int passed = 0; passed - ends < length; passed++) {
            ends += looseText[last - passed] == '\n' ? 1 : 0;
        }
        return ends;
    }

    private String show(String lead, Lines range, String oldText) {
        List<String> lines = text.lines()
                .skip(range.first())
                .limit(range.last() - range.first() + 1L)
                .toList();
        String all = String.join("\n", lines);
        String shown = Excerpt.head(all, MAX_SHOWN_BYTES, MAX_SHOWN_LINES);
        int first = range.first() + 1;
        String where = lines.size() == 1 ? "line " + first : "lines " + first + " to " + (first + lines.size() - 1);
        String tabs = all.contains("\t") == oldText.contains("\t")
                ? ""
                : all.contains("\t") ? " The file has tabs there." : " The file has no tabs there.";
        String excerpt = lead + " " + where + LookAlikes.differences(shown, oldText) + "." + tabs
                + " Copy oldText from this:\n" + shown;
        return shown.length() == all.length()
                ? excerpt
                : Excerpt.withNote(excerpt, "Cut here. Use read with offset " + first + " for the rest.");
    }

    private static String loose(String text) {
        return WHITE_SPACE.matcher(LookAlikes.fold(text)).replaceAll("").replace('"', '\'');
    }

    private static int count(String text, String sought) {
        if (sought.isEmpty() || sought.length() > text.length() * 2L) {
            return 0;
        }
        var pattern = new BytePattern(sought.replace("\r\n", "\n").getBytes(UTF_8));
        int count = 0;
        int matched = 0;
        for (byte next : text.replace("\r\n", "\n").getBytes(UTF_8)) {
            matched = pattern.advance(matched, next);
            count += matched == pattern.length() ? 1 : 0;
        }
        return count;
    }
}
