package dev.mikan.app.cli;

import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/**
 * Watches what a program writes to the user's terminal, to know what will undo its settings.
 *
 * <p>A full reset would wipe the screen. Most settings can be reset one by one whether or not they were changed, and
 * those are always reset. The others are reset only if the program changed them: leaving an alternate screen that was
 * never entered moves the cursor, and resetting the palette would drop the user's own theme.
 */
final class ScreenModes {
    private static final char BELL = 0x07;
    private static final char SHIFT_OUT = 0x0e;
    private static final char CANCEL = 0x18;
    private static final char ESCAPE = 0x1b;
    private static final String CSI = "\033[";
    private static final String OSC = "\033]";
    private static final String STRING_END = "\033\\";

    /** Only this much of a sequence is kept. */
    private static final int MAX_SEQUENCE = 256;

    private static final String ALWAYS_RESET = String.join(
            "",
            CSI + "?2026l", // output that is held back until a frame is whole
            CSI + "?9l" + CSI + "?1000l" + CSI + "?1002l" + CSI + "?1003l", // mouse reports
            CSI + "?1005l" + CSI + "?1006l" + CSI + "?1015l" + CSI + "?1016l", // their encodings
            CSI + "?1004l" + CSI + "?2031l" + CSI + "?2048l", // reports of focus, theme and size
            CSI + "?2004l", // bracketed paste
            CSI + "?1l" + "\033>" + CSI + ">4m", // the codes of arrows, the keypad and modified keys
            "\0337" + CSI + "?69l" + CSI + "r" + "\0338", // margins, with the cursor kept in its place
            CSI + "4l" + CSI + "20l" + CSI + "?7h", // inserting, newline mode and wrapping
            CSI + "?25h", // a hidden cursor
            "\033(B" + "\017", // line-drawing characters
            CSI + "?5l" + CSI + "0m"); // reverse video and colours

    /** By the number of an operating system command: the palette, a link, and the text's, background's and cursor's colour. */
    private static final Map<String, String> COMMAND_RESETS =
            Map.of("4", "104", "8", "8;;", "10", "110", "11", "111", "12", "112");

    private static final Set<String> ALTERNATE_SCREENS = Set.of("47", "1047", "1049");

    private enum State {
        TEXT,
        AFTER_ESCAPE,
        CONTROL_SEQUENCE,
        COMMAND,
        OTHER_STRING
    }

    private final StringBuilder sequence = new StringBuilder();
    private final Set<String> furtherResets = new LinkedHashSet<>();
    private State state = State.TEXT;
    private boolean onlyText = true;
    private boolean midLine;
    private boolean kittyKeyboard;

    /** The mode by which the alternate screen was entered, or empty on the main screen. */
    private String alternateScreen = "";

    /** Takes the next output. A sequence may be split between calls. */
    void watch(byte[] output, int length) {
        for (int i = 0; i < length; i++) {
            watch((char) (output[i] & 0xff));
        }
    }

    /** Whether the last line of the main screen has text and no end. */
    boolean isMidLine() {
        return midLine;
    }

    /** What to write to undo the program's settings. It is empty if the program wrote only text. */
    String reset() {
        if (onlyText) {
            return "";
        }
        // Each of the two screens has its own stack of keyboard settings.
        String keyboard = kittyKeyboard ? CSI + "<99u" : "";
        return (state == State.TEXT ? "" : CANCEL + STRING_END)
                + (alternateScreen.isEmpty() ? "" : keyboard + CSI + "?" + alternateScreen + "l")
                + keyboard
                + String.join("", furtherResets)
                + ALWAYS_RESET;
    }

    private void watch(char next) {
        if (state == State.COMMAND && (next == ESCAPE || next == BELL)) {
            onCommand(sequence.toString());
            state = State.TEXT;
        }
        if (next == ESCAPE) {
            onlyText = false;
            sequence.setLength(0);
            state = State.AFTER_ESCAPE;
        } else if (next == CANCEL) {
            state = State.TEXT;
        } else {
            switch (state) {
                case TEXT -> onText(next);
                case AFTER_ESCAPE -> onEscaped(next);
                case CONTROL_SEQUENCE -> {
                    if (next >= '@') {
                        onControlSequence(sequence.toString(), next);
                        state = State.TEXT;
                    } else {
                        keep(next);
                    }
                }
                case COMMAND -> keep(next);
                case OTHER_STRING -> {}
            }
        }
    }

    private void keep(char next) {
        if (next >= ' ' && sequence.length() < MAX_SEQUENCE) {
            sequence.append(next);
        }
    }

    private void onText(char next) {
        if (next == SHIFT_OUT) {
            onlyText = false;
        } else if (alternateScreen.isEmpty() && (next >= ' ' || next == '\n')) {
            midLine = next != '\n';
        }
    }

    private void onEscaped(char next) {
        if (next < '0') {
            keep(next);
        } else if (!sequence.isEmpty()) {
            state = State.TEXT;
        } else {
            state = switch (next) {
                case '[' -> State.CONTROL_SEQUENCE;
                case ']' -> State.COMMAND;
                case 'P', 'X', '^', '_' -> State.OTHER_STRING;
                default -> State.TEXT;
            };
        }
    }

    private void onControlSequence(String parameters, char action) {
        if (parameters.startsWith("?") && (action == 'h' || action == 'l')) {
            for (String mode : parameters.substring(1).split(";", -1)) {
                if (ALTERNATE_SCREENS.contains(mode)) {
                    alternateScreen = action == 'h' ? mode : "";
                }
            }
        } else if (action == 'u' && (parameters.startsWith(">") || parameters.startsWith("="))) {
            kittyKeyboard = true;
        } else if (action == 'q' && parameters.endsWith(" ")) {
            furtherResets.add(CSI + "0 q"); // the cursor's shape
        }
    }

    private void onCommand(String command) {
        String reset = COMMAND_RESETS.get(command.split(";", 2)[0]);
        boolean isQuestion = command.endsWith(";?");
        if (reset != null && !isQuestion) {
            furtherResets.add(OSC + reset + STRING_END);
        }
    }
}
