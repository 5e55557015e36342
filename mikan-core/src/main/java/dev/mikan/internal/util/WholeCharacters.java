package dev.mikan.internal.util;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** Passes UTF-8 on in pieces that never end inside a character. Closing it passes on the remaining bytes. */
public final class WholeCharacters extends OutputStream {
    private final Sink target;
    private byte[] unfinished = new byte[0];

    /** Takes the pieces, none of which is empty. */
    @FunctionalInterface
    public interface Sink {
        void accept(byte[] piece) throws IOException;
    }

    public WholeCharacters(Sink target) {
        this.target = target;
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        byte[] all = Arrays.copyOf(unfinished, unfinished.length + length);
        System.arraycopy(bytes, offset, all, unfinished.length, length);
        int whole = wholeLength(all);
        unfinished = Arrays.copyOfRange(all, whole, all.length);
        if (whole > 0) {
            target.accept(whole == all.length ? all : Arrays.copyOf(all, whole));
        }
    }

    /** How many bytes wait for the rest of their character. */
    public int held() {
        return unfinished.length;
    }

    @Override
    public void close() throws IOException {
        byte[] rest = unfinished;
        unfinished = new byte[0];
        if (rest.length > 0) {
            target.accept(rest);
        }
    }

    private static int wholeLength(byte[] bytes) {
        for (int back = 1; back <= Math.min(3, bytes.length); back++) {
            int leadingOnes = Integer.numberOfLeadingZeros(~(bytes[bytes.length - back] << 24));
            if (leadingOnes != 1) {
                return leadingOnes > back && leadingOnes <= 4 ? bytes.length - back : bytes.length;
            }
        }
        return bytes.length;
    }
}
