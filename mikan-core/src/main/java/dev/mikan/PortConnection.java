package dev.mikan;

import java.io.InputStream;
import java.io.OutputStream;

/**
 * A TCP connection to a port in a sandbox. One thread may read while another writes. A side that does not read slows this
 * connection alone. Its traffic counts as use of the sandbox; while it is silent, the sandbox may be stopped as idle.
 */
public interface PortConnection extends AutoCloseable {
    /** What the server sends. If the connection was cut, a read throws instead of reporting the end. */
    InputStream input();

    /** What the server receives. It needs no flush. Closing it ends this direction alone, so the server can still answer. */
    OutputStream output();

    /** Cuts the connection at once, so that the server sees a reset and not an end that looks whole. */
    void reset();

    /** Ends both directions. What was written is still delivered. It does not wait, and wakes a thread that reads or writes. */
    @Override
    void close();
}
