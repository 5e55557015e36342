package dev.mikan.tools;

import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What a tool tells the model. It has the vault's secrets masked, is short enough for a model's context, is never blank, and holds no NUL,
 * escape or half of a surrogate pair.
 */
public final class ToolResult {
    /**
     * A picture that model APIs accept.
     *
     * @param mimeType such as {@code image/png}
     */
    public record Picture(String mimeType, String base64) {}

    private static final Pattern BLANK = Pattern.compile("[\\p{IsWhite_Space}\\p{Cc}\\ufeff]*+");

    private final String text;
    private final boolean isError;
    private final Optional<Picture> picture;

    private ToolResult(String text, boolean isError, Optional<Picture> picture) {
        String safe = withStandIns(text);
        // Some model APIs refuse a block of text that is blank.
        this.text = !isBlank(safe)
                ? safe
                : picture.isPresent() ? "" : Excerpt.withNote(safe, safe.isEmpty() ? "Empty." : "Only white space.");
        this.isError = isError;
        this.picture = picture;
    }

    /** The text is masked already. */
    static ToolResult of(String text, boolean isError) {
        return new ToolResult(text, isError, Optional.empty());
    }

    static ToolResult of(Picture picture, String note) {
        return new ToolResult(note, false, Optional.of(picture));
    }

    private static boolean isBlank(String text) {
        return BLANK.matcher(text).matches();
    }

    ToolResult withText(String other) {
        return new ToolResult(other, isError, picture);
    }

    /**
     * Some model APIs and clients refuse a NUL or half of a surrogate pair, and an escape would act on the user's terminal.
     * They are replaced and not removed, because removing one could join the halves of a secret.
     */
    private static String withStandIns(String text) {
        var safe = new StringBuilder(text.length());
        text.codePoints()
                .map(c ->
                        c == 0 ? 0x2400 : c == 0x1b ? 0x241b : Character.getType(c) == Character.SURROGATE ? 0xfffd : c)
                .forEach(safe::appendCodePoint);
        return safe.toString();
    }

    /** The reply. It can be empty only when there is a picture. */
    public String text() {
        return text;
    }

    /** Whether the command failed or the call was refused. The text then says so too, with what to do next. */
    public boolean isError() {
        return isError;
    }

    public Optional<Picture> picture() {
        return picture;
    }

    @Override
    public String toString() {
        return text;
    }
}
