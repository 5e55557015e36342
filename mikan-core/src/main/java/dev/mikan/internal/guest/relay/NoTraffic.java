package dev.mikan.internal.guest.relay;

import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import java.util.function.Consumer;

/** For a helper that is only tried, or only connects to ports: it refuses all that the guest begins. */
final class NoTraffic implements GuestNetwork.Handler {
    @Override
    public void onQuery(byte[] query, Consumer<byte[]> answer) {
        answer.accept(new byte[0]);
    }

    @Override
    public void onConnection(GuestConnection connection) {
        connection.reset();
    }

    @Override
    public void onClosed() {}
}
