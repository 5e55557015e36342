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
                    + "|endpoint|addr|address|proxy|home|name|user|username|database|schema|bucket|project|namespace"
                    + "|cluster|org|provider|driver|version|format|lang|language|locale|lc_all|editor|shell|term)"
                    + "|pg(host|user|database)");

    /** The settings whose values may have a slash. Elsewhere, it can stand between a user and a password. */
    private static final Pattern SLASHED_NAME = Pattern.compile(
            "(.*_)?(path|dir|directory|file|branch|repo|repository|model|tz|timezone)|(python|go|class)path");

    /** Values that are configuration under any name: a common word or a path. */
    private static final Pattern SETTING_VALUE =
            Pattern.compile("production|development|localhost|disabled|127\\.0\\.0\\.1|(~|\\.{1,2})?/.*");

    /** A URL's longer path may be a secret, as in a link that shares a file. */
    private static final Pattern PLAIN_URL = Pattern.compile("[a-z][a-z0-9+]*://[^/]*(/[a-z0-9/]{0,7})?");

    /** It leaves out a URL's user, password, query and fragment, since a colon must lead to a port or a path. */
    private static final Pattern CHARACTERS = Pattern.compile("([A-Za-z0-9._/~,+-]|:(?=/|\\d{1,5}(/|,|$)))+");

    private static final Pattern SEPARATORS = Pattern.compile("[^A-Za-z0-9]+");

    private static final Pattern WORD =
            Pattern.compile("[A-Z][a-z]{1,14}|[a-z]{1,14}\\d{0,2}|[A-Z]{1,5}|\\d{0,5}|[a-z0-9]{1,3}");

    private static final Pattern UNPRONOUNCEABLE = Pattern.compile("[b-df-hj-np-tv-xz]{6}");

    private PlainSettings() {}

    static boolean isPlain(String name, String value) {
        String lowerName = name.toLowerCase(Locale.ROOT);
        return value.length() <= MAX_LENGTH
                && !SECRET.matcher(lowerName + " " + value.toLowerCase(Locale.ROOT))
                        .find()
                && isKnownKind(lowerName, value)
                && CHARACTERS.matcher(value).matches()
                && SEPARATORS.splitAsStream(value).allMatch(WORD.asMatchPredicate())
                && !UNPRONOUNCEABLE.matcher(value).find();
    }

    private static boolean isKnownKind(String name, String value) {
        if (value.contains("://")) {
            return PLAIN_URL.matcher(value).matches();
        }
        return SETTING_VALUE.matcher(value).matches()
                || SLASHED_NAME.matcher(name).matches()
                || (SETTING_NAME.matcher(name).matches() && !value.contains("/"));
    }
}
