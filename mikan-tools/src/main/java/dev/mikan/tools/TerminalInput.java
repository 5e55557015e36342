package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SecretMask;
import dev.mikan.Terminal;
import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * What one call types into a terminal: text, and then keys.
 *
 * @param text with each line break as the one byte that Enter sends
 */
record TerminalInput(String text, List<String> keys) {
    /** Linux drops the rest of a longer line, unless the program edits its lines itself. */
    private static final int MAX_LINE_BYTES = 4095;

    private static final Set<String> ENTER = Set.of("enter", "return", "c-m", "c-j", "\r", "\n");

    static TerminalInput of(String text, List<String> keys, SecretMask mask) {
        if (!UTF_8.newEncoder().canEncode(text)) {
            throw new MikanException(Kind.INVALID, "The text is not valid Unicode, so nothing was typed.");
        }
        refuseLabels(text, mask);
        return new TerminalInput(text.replace("\r\n", "\r").replace('\n', '\r'), keys);
    }

    /** A model that has seen a label on the screen may take it for the value. */
    static void refuseLabels(String text, SecretMask mask) {
        Optional<String> label = new StandIns(mask)
                .count(text).keySet().stream().filter(StandIns::isLabel).findFirst();
        if (label.isPresent()) {
            throw new MikanException(
                    Kind.INVALID,
                    "Nothing was done: " + Text.line(label.get()) + " is a label that hides a secret, and the program"
                            + " would get the label and not the secret. Have the program read the variable or file of"
                            + " that name, as with \"$NAME\" in a shell. To type the label itself, send it in two parts.");
        }
    }

    boolean isEmpty() {
        return text.isEmpty() && keys.isEmpty();
    }

    /** Whether it presses Enter, after which a program can be expected to answer. */
    boolean submits() {
        return text.contains("\r") || keys.stream().anyMatch(TerminalInput::isEnter);
    }

    /** Types all of it in one write. If a key's name is unknown, nothing is typed. */
    void typeInto(Terminal terminal) {
        if (keys.isEmpty()) {
            terminal.write(text);
            return;
        }
        var all = new ArrayList<String>();
        text.codePoints().mapToObj(Character::toString).forEach(all::add);
        all.addAll(keys);
        terminal.press(all);
    }

    /**
     * Notes on what may not have done what the model meant.
     *
     * @param readsLines whether the program runs on, and seems to take its input by lines
     */
    List<String> warnings(boolean readsLines) {
        var notes = new ArrayList<String>();
        if (keys.isEmpty()
                && readsLines
                && !text.isEmpty()
                && !Character.isISOControl(text.charAt(text.length() - 1))) {
            notes.add("The text was typed without Enter. If the program waits for that, send keys [\"Enter\"] and not"
                    + " the text again."
                    + (text.matches("(?s).*(\\\\[nr]|\\\\x03|\\\\u0003)|\\^[A-Z]|C-[a-z]|(?i:enter|ctrl[-+][a-z])")
                            ? " It was typed letter by letter: a key's name or an escape in text presses no key."
                            : ""));
        }
        if (text.endsWith("\r") && !keys.isEmpty() && isEnter(keys.getFirst())) {
            notes.add("Enter was pressed twice: for the line break that ends the text, and for the key.");
        }
        if (text.lines().anyMatch(line -> line.getBytes(UTF_8).length > MAX_LINE_BYTES)) {
            notes.add("Many programs get only the first " + MAX_LINE_BYTES + " bytes of a typed line, and this text has"
                    + " a longer one. Put long input in a file with write.");
        }
        return notes;
    }

    private static boolean isEnter(String key) {
        return ENTER.contains(key.toLowerCase(Locale.ROOT));
    }
}
