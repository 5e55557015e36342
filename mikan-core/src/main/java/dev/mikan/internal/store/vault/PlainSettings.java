package dev.mikan.internal.store.vault;

import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Tells plain configuration, which is not masked, from what may be a secret. A variable is plain only if nothing in its
 * name or value speaks of a secret, its value is made of words and small numbers, and it is of a known kind.
 */
final class PlainSettings {
    private static final int MAX_LENGTH = 200;

    private static final Pattern SECRET = Pattern.compile(
            "pass|pwd|secret|token|key|auth|cred|private|salt|sign|cookie|session|hook|dsn|seed|licen|invit"
                    + "|(?<![a-z])(pw|pin|pat|otp|jwt|psk)(?![a-z])");

    /** The last word of a setting's name. */
    private static final Pattern SETTING_NAME = Pattern.compile(
            "(.*_)?(env|environment|stage|mode|level|profile|region|zone|location|host|hostname|server|domain|url|uri"
                    + "|endpoint|addr|address|proxy|path|dir|directory|file|home|root|name|user|username|db|database"
                    + "|schema|bucket|project|namespace|cluster|branch|repo|repository|org|model|provider|driver"
                    + "|connection|version|format|lang|language|locale|lc_all|tz|timezone|editor|shell|term)"
                    + "|pg(host|user|database)|(python|go|class)path");

    /** Values that are configuration under any name: a common word, a URL, or a path. */
    private static final Pattern SETTING_VALUE = Pattern.compile(
            "production|development|localhost|disabled|127\\.0\\.0\\.1|[a-z][a-z0-9+]*://.*|(~|\\.{1,2})?/.*");

    /** It leaves out a URL's user, password, query and fragment, since a colon must lead to a port or a path. */
    private static final Pattern CHARACTERS = Pattern.compile("([A-Za-z0-9._/~,+-]|:(?=/|\\d{1,5}(/|,|$)))+");

    private static final Pattern SEPARATORS = Pattern.compile("[^A-Za-z0-9]+");

    private static final Pattern WORD = Pattern.compile("[A-Z]?[a-z]{1,14}\\d{0,2}|[A-Z]{1,5}|\\d{0,5}|[a-z0-9]{1,3}");

    private static final Pattern UNPRONOUNCEABLE = Pattern.compile("[b-df-hj-np-tv-xz]{6}");

    private PlainSettings() {}

    static boolean isPlain(String name, String value) {
        String lowerName = name.toLowerCase(Locale.ROOT);
        return value.length() <= MAX_LENGTH
                && !SECRET.matcher(lowerName + " " + value.toLowerCase(Locale.ROOT))
                        .find()
                && (SETTING_NAME.matcher(lowerName).matches()
                        || SETTING_VALUE.matcher(value).matches())
                && CHARACTERS.matcher(value).matches()
                && SEPARATORS.splitAsStream(value).allMatch(WORD.asMatchPredicate())
                && !UNPRONOUNCEABLE.matcher(value).find();
    }
}
