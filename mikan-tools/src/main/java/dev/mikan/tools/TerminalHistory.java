package dev.mikan.tools;

import static java.util.Objects.requireNonNull;

import dev.mikan.Sandbox;
import dev.mikan.Terminal;
import dev.mikan.TerminalScreen;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What the model has been shown of one terminal, and whether it missed the reply to its last input. It keeps hashes and
 * no text, since it may outlast the terminal.
 */
final class TerminalHistory {
    private static final PerConversation<Map<String, TerminalHistory>> ALL = new PerConversation<>();

    private int[] scrollback = {};
    private int[] rowsAboveCursor = {};
    private long outputBytes;
    private boolean sawEnd;
    private OptionalInt unansweredInput = OptionalInt.empty();

    private TerminalHistory() {}

    /** It also forgets the terminals that have been closed. */
    static TerminalHistory of(Sandbox sandbox, Terminal terminal) {
        Set<String> open = sandbox.terminals().list().stream().map(Terminal::id).collect(Collectors.toSet());
        Map<String, TerminalHistory> histories = ALL.update(sandbox, known -> {
            var kept = new HashMap<String, TerminalHistory>(known == null ? Map.of() : known);
            kept.keySet().removeIf(id -> !open.contains(id) && !id.equals(terminal.id()));
            kept.computeIfAbsent(terminal.id(), id -> new TerminalHistory());
            return kept;
        });
        return requireNonNull(requireNonNull(histories).get(terminal.id()));
    }

    /** How much the program had written at the last look. */
    synchronized long outputBytes() {
        return outputBytes;
    }

    /** Whether a reply has said that the program has ended. */
    synchronized boolean sawEnd() {
        return sawEnd;
    }

    /** Records a look, and returns the rows of the scrollback that no earlier look has shown. */
    synchronized List<String> look(TerminalScreen screen, long written, boolean ended) {
        List<String> rows = screen.scrollback().lines().toList();
        int[] now = rows.stream().mapToInt(String::hashCode).toArray();
        int seen = overlap(scrollback, now);
        for (int i = 0; i < rowsAboveCursor.length && seen < now.length && now[seen] == rowsAboveCursor[i]; i++) {
            seen++;
        }
        scrollback = now;
        rowsAboveCursor = screen.text()
                .lines()
                .limit(screen.cursorRow())
                .mapToInt(String::hashCode)
                .toArray();
        outputBytes = written;
        sawEnd = ended;
        unansweredInput = OptionalInt.empty();
        return rows.subList(seen, rows.size());
    }

    /** Records input. It counts as unanswered until the next {@link #look}. */
    synchronized void typed(TerminalInput input) {
        unansweredInput = OptionalInt.of(input.hashCode());
    }

    /** Whether this is the input of the last call, which was cancelled or still waits. */
    synchronized boolean isUnanswered(TerminalInput input) {
        return unansweredInput.equals(OptionalInt.of(input.hashCode()));
    }

    /** The length of the longest end of {@code earlier} with which {@code later} begins. */
    private static int overlap(int[] earlier, int[] later) {
        int length = Math.min(earlier.length, later.length);
        while (!Arrays.equals(earlier, earlier.length - length, earlier.length, later, 0, length)) {
            length--;
        }
        return length;
    }
}
