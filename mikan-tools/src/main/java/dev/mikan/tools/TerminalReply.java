package dev.mikan.tools;

import dev.mikan.Outcome;
import dev.mikan.Terminal;
import dev.mikan.TerminalScreen;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.Optional;

/** One look at a terminal, worded for a model: what has scrolled past, the masked screen, and the program's state. */
final class TerminalReply {
    private static final int MAX_SCROLLED_LINES = 200;
    private static final int MAX_SCROLLED_BYTES = 16_000;

    /** It cuts only a large terminal that someone else has opened or resized. */
    private static final int MAX_SCREEN_BYTES = 30_000;

    private final ToolCall call;
    private final Terminal terminal;
    private final Optional<Outcome> outcome;
    private final TerminalScreen screen;
    private final List<String> scrolled;

    /** Takes the look, and records it in {@code history}. */
    TerminalReply(ToolCall call, Terminal terminal, TerminalHistory history) {
        this.call = call;
        this.terminal = terminal;
        // These come before the screen, so that it holds all that they count.
        outcome = terminal.outcome();
        long written = terminal.outputBytes();
        screen = terminal.maskedScreen();
        scrolled = history.look(screen, written, outcome.isPresent());
    }

    /** A sentence on whether the program runs, without its full stop. */
    static String describe(Terminal terminal, Optional<Outcome> outcome) {
        String state = outcome.map(end -> switch (end) {
                    case Outcome.Exited exited -> "exited with code " + exited.code();
                    case Outcome.Cancelled unused -> "was closed, and all its processes were ended";
                    case Outcome.TimedOut unused -> "timed out";
                    case Outcome.OutOfMemory unused -> "was killed by the sandbox's memory limit";
                    case Outcome.Lost lost -> "is gone with no exit code (" + Text.line(lost.reason()) + ")";
                })
                .orElse("is running");
        return "Terminal " + terminal.id() + " " + state;
    }

    boolean isRunning() {
        return outcome.isEmpty();
    }

    boolean isFullScreen() {
        return TerminalWait.isFullScreen(screen);
    }

    /** The reply, which ends with the state and then these notes. */
    ToolResult with(List<String> notes, boolean isError) {
        String text = Excerpt.withNote(scrolledPast() + visible(), state());
        for (String note : notes) {
            text = Excerpt.withNote(text, note);
        }
        return ToolResult.of(call.mask().apply(text), isError);
    }

    private String scrolledPast() {
        String all = StandIns.showControls(String.join("\n", scrolled));
        if (all.isBlank()) {
            return "";
        }
        String last = Excerpt.tail(all, MAX_SCROLLED_BYTES, MAX_SCROLLED_LINES);
        String heading = last.length() == all.length()
                ? "[Scrolled past since the last look:]\n"
                : "[Scrolled past since the last look, with earlier lines left out. To get all of a long output, send it"
                        + " to a file.]\n";
        return Excerpt.withNote(heading + last, "The screen:") + "\n";
    }

    private String visible() {
        String safe = isRunning() ? UnfinishedSecret.cutFrom(screen.text(), call.mask()) : screen.text();
        String all = StandIns.showControls(
                safe.equals(screen.text()) ? safe : safe + "[The rest is kept back, since it may begin a secret.]");
        String last = Excerpt.tail(all, MAX_SCREEN_BYTES, Excerpt.MAX_LINES - MAX_SCROLLED_LINES);
        return last.length() == all.length() ? all : "[The top of the screen is left out.]\n" + last;
    }

    private String state() {
        String state = (screen.text().isBlank() ? "The screen is blank. " : "") + describe(terminal, outcome) + ".";
        if (isRunning() && isFullScreen()) {
            return state + " The cursor is in row " + (screen.cursorRow() + 1) + ", column "
                    + (screen.cursorColumn() + 1) + ".";
        }
        return outcome.orElse(null) instanceof Outcome.OutOfMemory
                ? state + " " + SandboxTool.memoryAdvice(call.sandbox())
                : state;
    }
}
