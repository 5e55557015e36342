package dev.mikan.backends.docker.engine;

import dev.mikan.Output;
import dev.mikan.internal.util.OutputBuffers;
import dev.mikan.internal.util.TimeSlice;
import dev.mikan.spi.Invocation;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/**
 * Splits the engine's combined stream into stdout and stderr. A frame is a stream number, three zeros, a four-byte
 * length and that many bytes. Bytes are handed on straight from the read buffer, however long their frame claims to be.
 */
final class StreamDemultiplexer {
    private static final int HEADER = 8;
    private final InputStream in;
    private final Invocation.Sink sink;
    private final TimeSlice slice = new TimeSlice();
    private final OutputBuffers buffers = new OutputBuffers();

    private long header;
    private int headerBytes;
    private long left;
    private Output stream = Output.STDOUT;

    StreamDemultiplexer(InputStream in, Invocation.Sink sink) {
        this.in = in;
        this.sink = sink;
    }

    /** Reads to the end of the stream, and throws if that comes within a frame. */
    void drain() throws IOException {
        boolean busy = false;
        for (int count = step(busy); count >= 0; count = step(busy)) {
            busy = count == (busy ? OutputBuffers.LARGE : OutputBuffers.SMALL) || left > OutputBuffers.SMALL;
        }
        if (left > 0 || headerBytes > 0) {
            throw new EOFException("the connection ended in the middle of a frame");
        }
    }

    private int step(boolean busy) throws IOException {
        byte[] buffer = buffers.next(busy);
        int count = in.read(buffer, 0, buffer.length);
        for (int at = 0; at < count; ) {
            if (left > 0) {
                int length = (int) Math.min(left, count - at);
                long start = System.nanoTime();
                sink.accept(stream, buffer, at, length);
                slice.countSince(start);
                at += length;
                left -= length;
            } else {
                header = header << 8 | (buffer[at++] & 0xff);
                if (++headerBytes == HEADER) {
                    beginFrame();
                }
            }
        }
        return count;
    }

    private void beginFrame() throws IOException {
        stream = switch ((int) (header >>> 32)) {
            case 0, 1 << 24 -> Output.STDOUT;
            // Stream 3 carries the engine's own errors.
            case 2 << 24, 3 << 24 -> Output.STDERR;
            default -> throw new IOException("the engine sent a malformed frame");
        };
        left = header & 0xffffffffL;
        headerBytes = 0;
    }
}
