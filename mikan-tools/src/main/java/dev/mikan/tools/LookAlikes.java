package dev.mikan.tools;

import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Characters that a model cannot tell apart, or types as their plain forms. */
final class LookAlikes {
    private static final Pattern INVISIBLE = Pattern.compile("\\p{Cf}");
    private static final Pattern SPACE = Pattern.compile("\\p{Zs}");
    private static final Pattern DASH = Pattern.compile("[\\u2010-\\u2015\\u2212]");
    private static final Pattern SINGLE_QUOTE = Pattern.compile("[\\u2018-\\u201b\\u02bc]");
    private static final Pattern DOUBLE_QUOTE = Pattern.compile("[\\u201c-\\u201f]");

    /** Normalizing a run of accents takes quadratic time, so it is cut short. */
    private static final Pattern MANY_ACCENTS = Pattern.compile("(\\p{M}{8})\\p{M}+");

    private LookAlikes() {}

    /** The text with plain spaces, dashes and quotes, composed accents, and nothing invisible. */
    static String fold(String text) {
        String plain = INVISIBLE.matcher(text).replaceAll("");
        plain = Normalizer.normalize(MANY_ACCENTS.matcher(plain).replaceAll("$1"), Normalizer.Form.NFC);
        plain = SPACE.matcher(plain).replaceAll(" ");
        plain = DASH.matcher(plain).replaceAll("-");
        plain = SINGLE_QUOTE.matcher(plain).replaceAll("'");
        return DOUBLE_QUOTE.matcher(plain).replaceAll("\"");
    }

    /** Names the characters of {@code actual} that {@code typed} lacks and that are hard to see. It may be empty. */
    static String differences(String actual, String typed) {
        String codes = actual.codePoints()
                .distinct()
                .filter(c -> Character.getType(c) == Character.NON_SPACING_MARK
                        || !fold(Character.toString(c)).equals(Character.toString(c)))
                .filter(c -> typed.indexOf(c) < 0)
                .limit(5)
                .mapToObj(c -> String.format(Locale.ROOT, "U+%04X", c))
                .collect(Collectors.joining(", "));
        return codes.isEmpty() ? "" : " (with " + codes + ")";
    }
}
