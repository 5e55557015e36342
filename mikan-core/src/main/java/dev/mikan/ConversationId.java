package dev.mikan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException.Kind;

/** The caller's name for a conversation: 1 to 200 bytes of UTF-8, with no control character or slash. */
public record ConversationId(String value) {
    private static final int MAX_BYTES = 200;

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

    private static MikanException refused(String fault) {
        return new MikanException(Kind.INVALID, "The conversation id " + fault + ". Use an id such as D123.");
    }

    @Override
    public String toString() {
        return value;
    }
}
