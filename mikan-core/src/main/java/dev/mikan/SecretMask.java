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
    Masking wrap(OutputStream target);

    /** The length in bytes of the longest value. A reader that begins in mid-stream must look back this far. */
    default int longestValue() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This SecretMask does not implement longestValue().");
    }

    /** A stream that masks. Only mikan extends it. */
    abstract class Masking extends OutputStream {
        protected Masking() {}

        /** How many of the last bytes are held back. A reader that stops here, and goes on later, reads them again. */
        public abstract int held();
    }
}
