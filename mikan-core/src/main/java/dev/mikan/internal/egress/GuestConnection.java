package dev.mikan.internal.egress;

import java.net.Inet4Address;
import java.nio.ByteBuffer;

/** One TCP connection in a guest. Any thread may call it, and no method blocks. After its end, calls do nothing. */
public interface GuestConnection {
    /** The address that the program connected to. */
    Inet4Address address();

    int port();

    void start(Listener listener);

    /**
     * Sends bytes, in the order of the calls. The buffer is not copied: it is in use until {@code done} runs, on any
     * thread. That happens exactly once, when all of it has been sent or the connection has ended. A program that does
     * not read delays {@code done}, for this connection alone.
     */
    void write(ByteBuffer bytes, Runnable done);

    /** Says that this many of the bytes from {@link Listener#onData} were passed on, so that the guest may send more. */
    void consumed(int bytes);

    /** Once all that was written has been sent, the program reads the end of its input. It can still send. */
    void shutdownOutput();

    /** Ends the connection, once all that was written has been sent. */
    void close();

    /** Ends the connection at once, so that the program sees a reset and not an end that looks whole. */
    void reset();

    /** Called in order, and must not block. */
    interface Listener {
        /** The array is the listener's to keep. Only a bounded amount comes that has not been {@link #consumed}. */
        void onData(byte[] bytes);

        /** The program will send no more. It may still read. */
        void onInputEnd();

        /** The program reset the connection, or the helper is gone. Not called after {@link #close} or {@link #reset}. */
        void onReset();
    }
}
