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
    /** Another row may begin with fewer of a value's bytes by chance. */
    private static final int MIN_REMNANT_BYTES = 4;

    /**
     * @param text with the spaces that fill it to the terminal's width
     * @param beginsLine whether a line feed led to it, and not a wrap or a move of the cursor
     */
    record Row(String text, boolean beginsLine) {}

    public TerminalScreen plain() {
        return screen(rows.stream().map(Row::text).toList());
    }

    /**
     * A row that held all or a part of a value, between two offsets of its UTF-8. A resize can cut or pad that row, so that
     * a search no longer finds the value.
     *
     * @param label empty if the value began in an earlier row
     */
    public record Remnant(String row, int start, int end, String label) {}

    /** For {@link #masked}, after these rows have been resized. */
    public List<Remnant> remnants(List<SecretMask> masks) {
        Found found = find(masks);
        var remnants = new ArrayList<Remnant>();
        for (int row = 0; row < rows.size(); row++) {
            int offset = found.starts()[row];
            BitSet hidden = found.hidden().get(offset, found.starts()[row + 1]);
            for (int start = hidden.nextSetBit(0); start >= 0; start = hidden.nextSetBit(hidden.nextClearBit(start))) {
                String label = found.labels().getOrDefault(offset + start, "");
                remnants.add(new Remnant(rows.get(row).text(), start, hidden.nextClearBit(start), label));
            }
        }
        return remnants;
    }

    private void hideRemnants(List<Remnant> remnants, Found found) {
        for (int row = 0; row < rows.size() && !remnants.isEmpty(); row++) {
            String text = rows.get(row).text().stripTrailing();
            for (Remnant remnant : remnants) {
                if (!text.isEmpty() && (remnant.row().startsWith(text) || text.startsWith(remnant.row()))) {
                    int end = Math.min(remnant.end(), text.getBytes(UTF_8).length);
                    if (end >= Math.min(remnant.end(), remnant.start() + MIN_REMNANT_BYTES)) {
                        int offset = found.starts()[row];
                        found.labels().putIfAbsent(offset + remnant.start(), remnant.label());
                        found.hidden().set(offset + remnant.start(), offset + end);
                    }
                }
            }
        }
    }

    /** A program may break a value by moving the cursor, so each {@link Reading} is searched. */
    private Found find(List<SecretMask> masks) {
        var all = new ByteArrayOutputStream();
        var starts = new int[rows.size() + 1];
        for (int row = 0; row < rows.size(); row++) {
            all.writeBytes(rows.get(row).text().getBytes(UTF_8));
            starts[row + 1] = all.size();
        }
        var found = new Found(all.toByteArray(), starts);
        for (Reading reading : Reading.values()) {
            search(reading, masks, found);
        }
        return found;
    }

    /** With a label in place of each value. */
    public TerminalScreen masked(List<SecretMask> masks, List<Remnant> remnants) {
        Found found = find(masks);
        hideRemnants(remnants, found);
        byte[] bytes = found.bytes();
        int[] starts = found.starts();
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
        /** The same, less the space that is left where a wide character did not fit. */
        WRAPPED_EARLY,
        FULL,
        ALL
    }

    private boolean goesOn(int row, Reading reading) {
        return row + 1 < rows.size()
                && switch (reading) {
                    case NONE -> false;
                    case WRAPPED, WRAPPED_EARLY ->
                        !rows.get(row + 1).beginsLine()
                                && !rows.get(row + 1).text().isBlank();
                    case FULL -> !rows.get(row).text().endsWith(" ");
                    case ALL -> true;
                };
    }

    /** The rows' bytes, where each row starts, those to leave out, and the label that goes at the first of each stretch. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Found(byte[] bytes, int[] starts, BitSet hidden, Map<Integer, String> labels) {
        Found(byte[] bytes, int[] starts) {
            this(bytes, starts, new BitSet(), new HashMap<>());
        }
    }

    private void search(Reading reading, List<SecretMask> masks, Found found) {
        byte[] bytes = found.bytes();
        int[] starts = found.starts();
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
            if (goesOn && reading == Reading.WRAPPED_EARLY && bytes[end - 1] == ' ' && bytes[starts[row + 1]] < 0) {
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
