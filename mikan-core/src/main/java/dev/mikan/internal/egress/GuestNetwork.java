package dev.mikan.internal.egress;

import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A sandbox's loopback network, as the helper in it relays it. No method blocks. All that comes from it is hostile. */
public interface GuestNetwork {
    /** The address at which the helper listens on ports 80 and 443 from its start. */
    Inet4Address WEB_ADDRESS = (Inet4Address) new InetSocketAddress("127.77.0.1", 0).getAddress();

    /** The most connections that are open at once. The helper leaves further ones waiting. */
    int MAX_CONNECTIONS = 512;

    /**
     * Has the helper listen at one more loopback address and port. Asking again does no harm.
     *
     * @return false if it cannot, because the port is taken or it has too many
     */
    CompletableFuture<Boolean> listen(Inet4Address address, int port);

    /** Takes what the guest sends. Its methods are called one at a time, by the thread that reads this guest alone. */
    interface Handler {
        /**
         * A DNS query came over UDP. Call {@code answer} exactly once, from any thread; with no bytes it sends nothing.
         * The number of unanswered queries is bounded, and further ones are dropped.
         */
        void onQuery(byte[] query, Consumer<byte[]> answer);

        /** A program connected. The handler must call {@link GuestConnection#start} before it returns. */
        void onConnection(GuestConnection connection);

        /** The helper is gone, and each connection has been told. Called once, and last. */
        void onClosed();
    }
}
