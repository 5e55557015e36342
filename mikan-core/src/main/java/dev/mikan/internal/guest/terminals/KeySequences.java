package dev.mikan.internal.guest.terminals;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What an xterm sends for a key, by the key's name. Case does not matter, except in a single character. */
final class KeySequences {
    private static final String ESCAPE = "\033";
    private static final Pattern MODIFIER =
            Pattern.compile("(?i)(?:(c|ctrl|control)|(m|alt|meta)|s|shift)[-+](?=.)|(\\^)(?=.$)");
    private static final int SHIFT = 1;
    private static final int ALT = 2;
    private static final int CONTROL = 4;

    private static final Map<String, String> CHARACTERS = Map.of(
            "enter", "\r",
            "return", "\r",
            "tab", "\t",
            "space", " ",
            "escape", ESCAPE,
            "esc", ESCAPE,
            "backspace", "\177",
            "bspace", "\177");

    /** The last letters of their sequences. */
    private static final Map<String, String> CURSOR =
            Map.of("up", "A", "down", "B", "right", "C", "left", "D", "home", "H", "end", "F");

    /** The numbers in their sequences. */
    private static final Map<String, Integer> EDITING =
            Map.of("insert", 2, "delete", 3, "del", 3, "pageup", 5, "pgup", 5, "pagedown", 6, "pgdn", 6);

    private static final List<Integer> F5_TO_F12 = List.of(15, 17, 18, 19, 20, 21, 23, 24);

    private KeySequences() {}

    /** @param cursorPrefix what the program has asked the arrow keys to begin with */
    static String encode(String name, String cursorPrefix) {
        int modifiers = 0;
        String key = name;
        for (Matcher next = MODIFIER.matcher(key); next.lookingAt(); next = MODIFIER.matcher(key)) {
            modifiers |= next.group(1) != null || next.group(3) != null ? CONTROL : next.group(2) != null ? ALT : SHIFT;
            key = key.substring(next.end());
        }
        String word = key.toLowerCase(Locale.ROOT).replaceFirst("^arrow", "").replaceAll("[_ ]", "");
        String modified = ";" + (modifiers + 1);
        if (CURSOR.containsKey(word)) {
            return (modifiers == 0 ? cursorPrefix : ESCAPE + "[1" + modified) + CURSOR.get(word);
        }
        int function = word.matches("f([1-9]|1[0-2])") ? Integer.parseInt(word.substring(1)) : 0;
        if (function >= 1 && function <= 4) {
            return ESCAPE + (modifiers == 0 ? "O" : "[1" + modified) + (char) ('P' + function - 1);
        }
        if (function > 4 || EDITING.containsKey(word)) {
            Integer number = function > 4 ? F5_TO_F12.get(function - 5) : EDITING.get(word);
            return ESCAPE + "[" + number + (modifiers == 0 ? "" : modified) + "~";
        }
        String character = CHARACTERS.getOrDefault(word, key);
        if (character.codePointCount(0, character.length()) != 1) {
            throw unknown(name);
        }
        if ((modifiers & SHIFT) != 0) {
            character = character.equals("\t") ? ESCAPE + "[Z" : character.toUpperCase(Locale.ROOT);
        }
        if ((modifiers & CONTROL) != 0) {
            char upper = Character.toUpperCase(character.charAt(0));
            if (upper != ' ' && (upper < '?' || upper > '_')) {
                throw unknown(name);
            }
            character = upper == '?' ? "\177" : String.valueOf((char) (upper & 0x1f));
        }
        return (modifiers & ALT) != 0 ? ESCAPE + character : character;
    }

    private static MikanException unknown(String name) {
        return new MikanException(
                MikanException.Kind.INVALID,
                Text.quoted(name)
                        + " is not a key, so none was pressed. Name Enter, Tab, Escape, Space, Backspace, Delete,"
                        + " Insert, Up, Down, Left, Right, Home, End, PageUp, PageDown, F1 to F12 or one character, after"
                        + " C-, M- or S- if need be. Send words as text.");
    }
}
