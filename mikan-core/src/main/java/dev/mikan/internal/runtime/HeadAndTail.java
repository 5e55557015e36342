package dev.mikan.internal.runtime;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Keeps the first and the last bytes of a stream, half of a limit each. */
final class HeadAndTail {
    private final int half;
    private final ByteArrayOutputStream head = new ByteArrayOutputStream(0);
    private byte[] ring = new byte[0];
    private long afterHead;

    HeadAndTail(int limit) {
        this.half = limit / 2;
    }

    synchronized void add(byte[] bytes, int offset, int length) {
        int at = Math.min(length, half - head.size());
        head.write(bytes, offset, at);
        if (at < length && ring.length == 0) {
            ring = new byte[half];
        }
        while (at < length) {
            int position = (int) (afterHead % half);
            int count = Math.min(length - at, half - position);
            System.arraycopy(bytes, offset + at, ring, position, count);
            at += count;
            afterHead += count;
        }
    }

    synchronized boolean truncated() {
        return afterHead > half;
    }

    synchronized byte[] bytes() {
        int tail = (int) Math.min(afterHead, half);
        int oldest = truncated() ? (int) (afterHead % half) : 0;
        byte[] all = Arrays.copyOf(head.toByteArray(), head.size() + tail);
        System.arraycopy(ring, oldest, all, head.size(), tail - oldest);
        System.arraycopy(ring, 0, all, all.length - oldest, oldest);
        return all;
    }
}
