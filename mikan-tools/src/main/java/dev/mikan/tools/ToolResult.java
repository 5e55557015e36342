package dev.mikan.tools;

import java.util.Optional;

/** What a tool tells the model. It has the vault's secrets masked, and is short enough for a model's context. */
public final class ToolResult {
    /**
     * A picture that model APIs accept.
     *
     * @param mimeType such as {@code image/png}
     */
    public record Picture(String mimeType, String base64) {}

    private final String text;
    private final boolean isError;
    private final Optional<Picture> picture;

    private ToolResult(String text, boolean isError, Optional<Picture> picture) {
        this.text = text;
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
