package dev.mikan.internal.util;

import java.lang.ref.WeakReference;

/** The buffers of a thread that reads a guest's output. Most streams are idle, and those keep only the small one. */
public final class OutputBuffers {
    public static final int SMALL = 1 << 10;

    public static final int LARGE = 128 << 10;

    private final byte[] small = new byte[SMALL];

    private WeakReference<byte[]> large = new WeakReference<>(null);

    /** The buffer for the next read. {@code busy} says that more output is expected at once. */
    public byte[] next(boolean busy) {
        byte[] buffer = busy ? large.get() : small;
        if (buffer == null) {
            buffer = new byte[LARGE];
            large = new WeakReference<>(buffer);
        }
        return buffer;
    }
}
