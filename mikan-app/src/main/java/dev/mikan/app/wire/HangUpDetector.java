package dev.mikan.app.wire;

import java.io.IOException;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.BufferUtil;

/**
 * Finds out whether a request's client has disconnected. Jetty does not read while a request is being handled, so this
 * tries to read one byte from the connection. Use it only after the whole body has been read.
 */
public final class HangUpDetector {
    private final EndPoint endPoint;
    private volatile boolean pipelined;

    public HangUpDetector(Request request) {
        endPoint = request.getConnectionMetaData().getConnection().getEndPoint();
    }

    public boolean hasHungUp() {
        if (pipelined) {
            return false;
        }
        try {
            int count = endPoint.fill(BufferUtil.allocate(1));
            pipelined = count > 0;
            return count < 0;
        } catch (IOException e) {
            return true;
        }
    }

    /**
     * Call this after the reply. It closes the connection if {@link #hasHungUp} consumed a byte of a pipelined request.
     * The client then resends that request.
     */
    public void finish() {
        if (pipelined) {
            endPoint.shutdownOutput();
        }
    }
}
