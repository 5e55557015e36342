package dev.mikan.internal.guest.relay;

import dev.mikan.internal.egress.GuestConnection;
import java.io.IOException;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The connections that mikan has asked a helper for, and that it has not yet answered. The relay's lock guards them. */
final class ConnectRequests {
    /** {@code result} is completed without the lock. */
    record Request(int port, GuestConnection.Listener listener, CompletableFuture<GuestConnection> result) {
        void refuse(boolean busy) {
            result.completeExceptionally(busy ? new SocketTimeoutException() : new ConnectException());
        }
    }

    private final Map<Integer, Request> byTicket = new HashMap<>();
    private int lastTicket;

    int add(Request request) {
        byTicket.put(++lastTicket, request);
        return lastTicket;
    }

    int size() {
        return byTicket.size();
    }

    Request remove(int ticket) throws ProtocolException {
        Request request = byTicket.remove(ticket);
        if (request == null) {
            throw new ProtocolException("an answer to nothing");
        }
        return request;
    }

    /** The helper is gone. Returns what must be run, without the lock. */
    List<Runnable> abandon() {
        List<Runnable> calls = byTicket.values().stream()
                .<Runnable>map(
                        request -> () -> request.result().completeExceptionally(new IOException("the helper ended")))
                .toList();
        byTicket.clear();
        return calls;
    }
}
