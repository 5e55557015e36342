package dev.mikan.internal.store.conversation;

import dev.mikan.ConversationId;
import dev.mikan.internal.util.Hex;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** The rules that turn ids into keys and directory names. */
final class Keys {
    /** With {@code mikan-sandbox-} in front, a key still fits the 63 characters of a DNS label. */
    private static final int MAX_LENGTH = 48;

    private static final int HASH_DIGITS = 16;
    private static final Set<String> WORKSPACE_NAMES = Set.of("skills", "events", "memory-md");
    private static final Pattern OTHER = Pattern.compile("[^a-z0-9]+");
    private static final Pattern DIRECTORY = Pattern.compile("[A-Za-z0-9_-][A-Za-z0-9._-]*");
    private static final Pattern HASHED = Pattern.compile(".*--[0-9a-fA-F]{" + HASH_DIGITS + "}");

    private Keys() {}

    /** The key that mikan 0.5.3 gives an id. It never holds two hyphens in a row, so it is never a hashed key. */
    static String plain(ConversationId id) {
        return plain(id.value());
    }

    static String plain(String name) {
        return trim(OTHER.matcher(name.toLowerCase(Locale.ROOT)).replaceAll("-"));
    }

    /** Whether an id may own this plain key. */
    static boolean isUsable(String plain) {
        return isConversationVault(plain) && plain.length() <= MAX_LENGTH && !WORKSPACE_NAMES.contains(plain);
    }

    /** Whether mikan 0.5.3 could have a conversation's vault under this name. */
    static boolean isConversationVault(String plain) {
        return !plain.isEmpty() && !plain.equals("shared");
    }

    static String hashed(ConversationId id) {
        String plain = plain(id);
        String slug = trim(plain.substring(0, Math.min(plain.length(), MAX_LENGTH - HASH_DIGITS - 2)));
        return (slug.isEmpty() ? "id" : slug) + "--" + Hex.sha256(id.value()).substring(0, HASH_DIGITS);
    }

    /** An id that looks like a hashed key does not name its directory, which could be that key's. */
    static String directoryName(ConversationId id, String key) {
        boolean ownName = key.equals(plain(id))
                && DIRECTORY.matcher(id.value()).matches()
                && !HASHED.matcher(id.value()).matches();
        return ownName ? id.value() : key;
    }

    private static String trim(String key) {
        String rest = key.startsWith("-") ? key.substring(1) : key;
        return rest.endsWith("-") ? rest.substring(0, rest.length() - 1) : rest;
    }
}
