package dev.mikan;

/** Reaches the TCP ports inside a sandbox, also those that listen only on its loopback. It needs {@link Capability#PORTS}. */
public interface Ports {
    /** The most connections from one mikan process to one sandbox. One more is {@link MikanException.Kind#BUSY}. */
    int MAX_CONNECTIONS = 256;

    /**
     * Connects to this port on 127.0.0.1, or else on ::1. It starts the sandbox if need be.
     *
     * @throws MikanException {@code NOT_FOUND} if nothing listens there
     */
    PortConnection connect(int port);
}
