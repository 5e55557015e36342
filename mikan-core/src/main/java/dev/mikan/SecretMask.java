package dev.mikan;

import java.io.OutputStream;
import java.util.Optional;
import java.util.Set;

/**
 * Hides vault values of 8 or more characters in output, except plain configuration such as {@code NODE_ENV=production}. It
 * guards against accidents, and is no boundary.
 */
public interface SecretMask {
    /** The text with {@code [masked NAME]} in place of each value. */
    String apply(String text);

    /**
     * A stream that masks values even when they span writes. It holds back bytes that may begin a value; closing it
     * passes those on, and closes {@code target}. If a value is bound to hosts, it holds back almost that value's length
     * whatever the bytes are, so that nobody can test guesses against its start. A flush passes those on.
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

    /** The labels that this mask may write, such as {@code [masked API_KEY]}. */
    default Set<String> labels() {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This SecretMask does not implement labels().");
    }

    /** Like {@link #wrap(OutputStream)}, and tells {@code listener} what each label replaced. */
    default Masking wrap(OutputStream target, Listener listener) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This SecretMask takes no listener.");
    }

    /** Hears of each place that a stream has masked, in order. */
    @FunctionalInterface
    interface Listener {
        /**
         * The label stands for the stream's bytes from {@code start} up to {@code end}.
         *
         * @param value the text of those bytes; empty if they are several values that overlap
         */
        void masked(String label, long start, long end, Optional<String> value);
    }
}
