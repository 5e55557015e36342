package dev.mikan.tools;

import dev.mikan.SecretMask;
import dev.mikan.internal.util.WholeCharacters;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Turns what a program wrote for a terminal into the text that a person would be left looking at, with secrets masked.
 * The result does not depend on how the bytes are split into writes, and memory is bounded.
 *
 * <pre>mask, EscapeFilter, mask, Screen, mask</pre>
 *
 * The first mask finds a secret that cleaning would alter. The second finds one that had colours inside, before a redraw
 * can overwrite a part of it. The third finds one that had overstrikes, or CRLF for its line ends.
 */
final class OutputCleaner extends OutputStream {
    private final SecretMask mask;
    private final SecretMask.Masking lastMask;
    private final Screen screen;
    private final OutputStream secondMask;
    private final OutputStream input;

    OutputCleaner(SecretMask mask, WholeCharacters.Sink target) {
        this.mask = mask;
        lastMask = mask.wrap(new WholeCharacters(target));
        screen = new Screen(lastMask);
        secondMask = mask.wrap(screen);
        input = mask.wrap(new EscapeFilter(secondMask));
    }

    @Override
    public void write(int value) throws IOException {
        input.write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        input.write(bytes, offset, length);
    }

    /** The latest lines, which are not passed on yet because they may still be redrawn. */
    byte[] held() throws IOException {
        flush();
        if (lastMask.held() > 0) {
            // They may be the rest of a secret, which would not be found without its start.
            return new byte[0];
        }
        var masked = new ByteArrayOutputStream();
        // Not closed, so that it keeps back what may be the start of a secret or a character.
        OutputStream preview = mask.wrap(new WholeCharacters(masked::writeBytes));
        preview.write(screen.held());
        preview.flush();
        return masked.toByteArray();
    }

    /** See {@link Screen#overwrites}. */
    long overwrites() {
        return screen.overwrites();
    }

    /** Passes on all but what may be the start of a secret, an escape sequence or a character. Closing passes that too. */
    void settle() throws IOException {
        flush();
        screen.settle();
        lastMask.flush();
    }

    /** See {@link SecretMask#wrap(OutputStream)}. */
    @Override
    public void flush() throws IOException {
        input.flush();
        secondMask.flush();
        lastMask.flush();
    }

    @Override
    public void close() throws IOException {
        input.close();
    }
}
