package dev.mikan.tools;

import dev.mikan.Terminal;
import dev.mikan.TerminalScreen;
import java.time.Duration;
import java.util.regex.Pattern;

/**
 * Waits until a terminal's screen has settled. A terminal cannot tell whether its program waits for input, so the screen
 * decides how long a silence must last:
 *
 * <ul>
 *   <li>At a prompt, in a full-screen program, and while a line is being typed, a short silence is enough.
 *   <li>After other output the program may be in the middle of its work, so the silence must last a fifth of the limit.
 *   <li>While the screen is blank, or shows only the echo of a submitted line, no silence is enough.
 * </ul>
 *
 * <p>The program's end, the limit and an interrupt each end the wait. Only the masked screen is looked at, so the time of
 * a reply says nothing about a secret.
 */
final class TerminalWait {
    /** How a wait ended. */
    enum Result {
        /** The program has ended, or seems to wait for input. */
        SETTLED,
        /** It wrote something and fell silent, with no prompt. */
        PAUSED,
        /** It wrote nothing, or only the echo. */
        SILENT,
        /** It was still writing at the limit. */
        PRINTING
    }

    private static final Duration SHORT_SILENCE = Duration.ofMillis(300);
    private static final Pattern PROMPT = Pattern.compile("(?s).*[$#%>:?)\\]❯»]|\\.\\.\\.");
    private static final Pattern WHITE_SPACE = Pattern.compile("\\s+");

    private final Terminal terminal;
    private final Duration limit;
    private final long start = System.nanoTime();

    TerminalWait(Terminal terminal, Duration limit) {
        this.terminal = terminal;
        this.limit = limit;
    }

    /** Whether the cursor is above the last row of text, as in an editor or a menu. */
    static boolean isFullScreen(TerminalScreen screen) {
        return screen.cursorRow() < screen.text().lines().count() - 1;
    }

    /** What remains of the limit. */
    Duration left() {
        Duration left = limit.minusNanos(System.nanoTime() - start);
        return left.isNegative() ? Duration.ZERO : left;
    }

    /** Waits for output past {@code offset}, and then until that has settled. */
    Result forOutput(long offset) {
        return awaitFirstByte(offset, left()) ? settle("", "") : Result.SILENT;
    }

    /** Types, and waits for what the program makes of it. */
    Result forAnswer(TerminalInput input, Runnable typing) {
        long offset = terminal.outputBytes();
        String before = terminal.maskedScreen().text();
        typing.run();
        if (input.submits()) {
            return awaitFirstByte(offset, left()) ? settle(before, input.text()) : Result.SILENT;
        }
        // Many keys get no answer, and nor do the letters of a password.
        if (!awaitFirstByte(offset, longSilence())) {
            return Result.SILENT;
        }
        if (!awaitSilence()) {
            return Result.PRINTING;
        }
        return input.keys().isEmpty() || showsUnfinishedLine(terminal.maskedScreen()) ? Result.SETTLED : settle("", "");
    }

    private Result settle(String before, String typed) {
        while (awaitSilence()) {
            long offset = terminal.outputBytes();
            TerminalScreen screen = terminal.maskedScreen();
            if (isOver() || showsPrompt(screen)) {
                return Result.SETTLED;
            }
            boolean onlyEcho = showsOnlyEcho(screen, before, typed);
            if (!awaitFirstByte(offset, onlyEcho ? left() : longSilence())) {
                return onlyEcho ? Result.SILENT : Result.PAUSED;
            }
        }
        return Result.PRINTING;
    }

    /** False if the time ran out first. */
    private boolean awaitFirstByte(long offset, Duration most) {
        return terminal.awaitOutput(offset, withinLimit(most)) > offset || isOver();
    }

    /** Waits for a short silence. False if the program was still writing at the limit. */
    private boolean awaitSilence() {
        while (!isOver()) {
            long offset = terminal.outputBytes();
            // It may run a little past the limit. A shorter look could not tell the last bytes of an echo from a flood.
            if (terminal.awaitOutput(offset, SHORT_SILENCE) == offset) {
                return true;
            }
            if (System.nanoTime() - start > limit.plus(SHORT_SILENCE).toNanos()) {
                return false;
            }
        }
        return true;
    }

    private boolean isOver() {
        return terminal.outcome().isPresent() || Thread.currentThread().isInterrupted();
    }

    private Duration longSilence() {
        Duration fifth = limit.dividedBy(5);
        return fifth.compareTo(SHORT_SILENCE) > 0 ? fifth : SHORT_SILENCE;
    }

    private Duration withinLimit(Duration wanted) {
        Duration left = left();
        return wanted.compareTo(left) < 0 ? wanted : left;
    }

    private static boolean showsPrompt(TerminalScreen screen) {
        String lastRow = screen.text().substring(screen.text().lastIndexOf('\n') + 1);
        return isFullScreen(screen)
                || (screen.cursorColumn() > 0 && PROMPT.matcher(lastRow).matches());
    }

    /** Whether keys have edited a line. The echo of a signal, such as {@code ^C}, is none: the program has yet to react. */
    private static boolean showsUnfinishedLine(TerminalScreen screen) {
        return screen.cursorColumn() > 0 && !screen.text().matches("(?s).*\\^[CZ\\\\]");
    }

    /** Rows may have wrapped or left the top, so this compares the ends, without white space. A password has no echo. */
    private static boolean showsOnlyEcho(TerminalScreen screen, String before, String typed) {
        String now = withoutSpace(screen.text());
        return withoutSpace(before + typed).endsWith(now)
                || withoutSpace(before).endsWith(now);
    }

    private static String withoutSpace(String text) {
        return WHITE_SPACE.matcher(text).replaceAll("");
    }
}
