package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.SecretMask;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** Finds a secret that a program has only begun to print. No mask recognises that yet. */
final class UnfinishedSecret {
    /** A shorter start gives little away, and is often a prompt. */
    private static final int MIN_BYTES = 4;

    private UnfinishedSecret() {}

    /** The text of a screen, without an end that may be the start of a secret. That may have wrapped over rows. */
    static String cutFrom(String screen, SecretMask mask) {
        byte[] bytes = screen.getBytes(UTF_8);
        int end = bytes.length;
        for (int held = heldBytes(screen.replace("\n", ""), mask); held > 0; end--) {
            held -= bytes[end - 1] == '\n' ? 0 : 1;
        }
        return new String(bytes, 0, Math.min(end, bytes.length - heldBytes(screen, mask)), UTF_8);
    }

    private static int heldBytes(String text, SecretMask mask) {
        try (SecretMask.Masking masking = mask.wrap(OutputStream.nullOutputStream())) {
            masking.write(text.getBytes(UTF_8));
            // This passes on the start of a bound value. To keep that back would confirm a model's guess.
            masking.flush();
            return masking.held() < MIN_BYTES ? 0 : masking.held();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
