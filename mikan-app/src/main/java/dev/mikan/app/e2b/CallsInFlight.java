package dev.mikan.app.e2b;

import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.Monitor;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The requests in flight for one sandbox, or for the whole server. */
final class CallsInFlight {
    private final Monitor monitor = new Monitor();
    private final Set<Call> open = new HashSet<>();
    private final int limit;
    private boolean refusing;

    CallsInFlight(int limit) {
        this.limit = limit;
    }

    /** Counts a request until {@link #leave}. Returns false while new ones are refused. */
    boolean tryEnter(Call call) {
        return monitor.call(() -> {
            if (!refusing && open.size() >= limit) {
                throw new E2bError(
                        Code.BUSY, "The sandbox has " + limit + " requests in flight. Try again when one has ended.");
            }
            return !refusing && open.add(call);
        });
    }

    void leave(Call call) {
        monitor.change(() -> open.remove(call));
    }

    void setRefusing(boolean value) {
        monitor.change(() -> refusing = value);
    }

    void cutAll(E2bError reason) {
        monitor.call(() -> List.copyOf(open)).forEach(call -> call.cut(reason));
    }

    void awaitNone(Duration timeout) {
        var unused = monitor.await(open::isEmpty, timeout.toNanos());
    }
}
