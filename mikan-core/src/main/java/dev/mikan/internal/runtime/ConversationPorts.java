package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.Ports;
import java.util.Optional;

/** A conversation's {@link Ports}. Connecting takes a lease, which ends once the connection is made. */
record ConversationPorts(
        Services services, Sessions sessions, Operations operations, PortLinks links, ConversationId id)
        implements Ports {
    @Override
    public PortConnection connect(int port) {
        services.require(Capability.PORTS, "Reaching a port");
        checkPort(port);
        return operations.call(stop -> {
            try (Lease lease = sessions.acquire(id, Purpose.WORK, stop)) {
                Optional<PortConnection> own = links.connect(lease.conversation(), port, () -> true);
                return own.or(() -> links.connectElsewhere(lease.conversation(), port))
                        .orElseThrow(() -> nothingListens(port));
            }
        });
    }

    static void checkPort(int port) {
        if (port < 1 || port > 0xffff) {
            throw new MikanException(Kind.INVALID, port + " is not a port. Give a number from 1 to 65535.");
        }
    }

    static MikanException nothingListens(int port) {
        return new MikanException(
                Kind.NOT_FOUND,
                "Nothing listens on port " + port
                        + " in the sandbox, at 127.0.0.1 or ::1. Start the server, as a job.");
    }
}
