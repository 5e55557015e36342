package dev.mikan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Hex;

/** The caller's name for a conversation: 1 to 200 bytes of UTF-8, with no control character or slash. */
public record ConversationId(String value) {
    private static final int MAX_BYTES = 200;
    private static final String TEMPORARY_PREFIX = "mikan-tmp-";
    private static final int TEMPORARY_DIGITS = 24;

    public ConversationId {
        if (value.isEmpty() || value.equals(".") || value.equals("..")) {
            throw refused("is empty, '.' or '..'");
        }
        if (value.codePoints().anyMatch(c -> c == '/' || Character.isISOControl(c))) {
            throw refused("holds a '/' or a control character");
        }
        if (!UTF_8.newEncoder().canEncode(value)) {
            throw refused("is not valid Unicode");
        }
        if (value.getBytes(UTF_8).length > MAX_BYTES) {
            throw refused("is longer than " + MAX_BYTES + " bytes");
        }
    }

    /** A new id for {@link Sandboxes#createTemporary}. It is {@code mikan-tmp-} and 24 random hex digits. */
    public static ConversationId temporary() {
        return new ConversationId(TEMPORARY_PREFIX + Hex.random(TEMPORARY_DIGITS / 2));
    }

    /** Whether it has the form that {@link #temporary()} gives. */
    public boolean isTemporary() {
        return value.length() == TEMPORARY_PREFIX.length() + TEMPORARY_DIGITS
                && value.startsWith(TEMPORARY_PREFIX)
                && value.substring(TEMPORARY_PREFIX.length()).chars().allMatch(c -> "0123456789abcdef".indexOf(c) >= 0);
    }

    private static MikanException refused(String fault) {
        return new MikanException(Kind.INVALID, "The conversation id " + fault + ". Use an id such as D123.");
    }

    @Override
    public String toString() {
        return value;
    }
}
