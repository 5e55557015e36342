package dev.mikan.internal.guest.terminals;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.SecretMask;
import dev.mikan.TerminalScreen;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A terminal's scrollback and screen at one moment.
 *
 * @param top the index of the screen's first row
 */
public record ScreenRows(List<Row> rows, int top, int cursorRow, int cursorColumn) {
    /**
     * @param text with the spaces that fill it to the terminal's width
     * @param beginsLine whether a line feed led to it, and not a wrap or a move of the cursor
     */
    record Row(String text, boolean beginsLine) {}

    public TerminalScreen plain() {
        return screen(rows.stream().map(Row::text).toList());
    }

    /**
     * With a label in place of each value. A program may break a value by moving the cursor, so each {@link Reading} is searched.
     */
    public TerminalScreen masked(List<SecretMask> masks) {
        var all = new ByteArrayOutputStream();
        var starts = new int[rows.size() + 1];
        for (int row = 0; row < rows.size(); row++) {
            all.writeBytes(rows.get(row).text().getBytes(UTF_8));
            starts[row + 1] = all.size();
        }
        byte[] bytes = all.toByteArray();
        var found = new Found(new BitSet(), new HashMap<>());
        for (Reading reading : Reading.values()) {
            search(bytes, starts, reading, masks, found);
        }

        var shown = new ArrayList<String>();
        for (int row = 0; row < rows.size(); row++) {
            var text = new ByteArrayOutputStream();
            for (int at = starts[row]; at < starts[row + 1]; at++) {
                if (found.hidden().get(at)) {
                    text.writeBytes(found.labels().getOrDefault(at, "").getBytes(UTF_8));
                } else {
                    text.write(bytes[at]);
                }
            }
            shown.add(text.toString(UTF_8));
        }
        return screen(shown);
    }

    /** Which rows are taken to go on in the next. */
    private enum Reading {
        NONE,
        WRAPPED,
        FULL,
        ALL
    }

    private boolean goesOn(int row, Reading reading) {
        return row + 1 < rows.size()
                && switch (reading) {
                    case NONE -> false;
                    case WRAPPED ->
                        !rows.get(row + 1).beginsLine()
                                && !rows.get(row + 1).text().isBlank();
                    case FULL -> !rows.get(row).text().endsWith(" ");
                    case ALL -> true;
                };
    }

    /** The bytes of the rows to leave out, and the label that goes at the first of each stretch. */
    private record Found(BitSet hidden, Map<Integer, String> labels) {}

    private void search(byte[] bytes, int[] starts, Reading reading, List<SecretMask> masks, Found found) {
        var text = new byte[bytes.length + starts.length];
        // For each byte of the text, its place in the rows. A line's end has that of the byte after it.
        var places = new int[text.length];
        int length = 0;
        for (int row = 0; row + 1 < starts.length; row++) {
            int end = starts[row + 1];
            boolean goesOn = goesOn(row, reading);
            while (!goesOn && end > starts[row] && bytes[end - 1] == ' ') {
                end--;
            }
            for (int at = starts[row]; at < end; at++) {
                text[length] = bytes[at];
                places[length++] = at;
            }
            if (!goesOn) {
                text[length] = '\n';
                places[length++] = end;
            }
        }
        for (SecretMask mask : masks) {
            try (OutputStream masking = mask.wrap(OutputStream.nullOutputStream(), (label, start, end, value) -> {
                int last = (int) end - 1;
                found.labels().putIfAbsent(places[(int) start], label);
                found.hidden().set(places[(int) start], places[last] + (text[last] == '\n' ? 0 : 1));
            })) {
                masking.write(text, 0, length);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private TerminalScreen screen(List<String> shown) {
        return new TerminalScreen(
                join(shown.subList(top, shown.size())).stripTrailing(),
                join(shown.subList(0, top)),
                cursorRow,
                cursorColumn);
    }

    private static String join(List<String> rows) {
        return rows.stream().map(String::stripTrailing).collect(Collectors.joining("\n"));
    }
}
