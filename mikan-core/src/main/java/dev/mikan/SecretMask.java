package dev.mikan;

import java.io.OutputStream;

/** Hides vault values of 8 or more characters in output. It guards against accidents, and is no boundary. */
public interface SecretMask {
    /** The text with {@code [masked NAME]} in place of each value. */
    String apply(String text);

    /**
     * A stream that masks values even when they span writes. It holds back only bytes that may begin a value; closing
     * it passes those on, and closes {@code target}.
     */
    OutputStream wrap(OutputStream target);
}
