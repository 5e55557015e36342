package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.FileWatch;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.files.GuestWatch;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The directory watches that are open in this process. */
final class FileWatches {
    private final Map<GuestWatch, ConversationId> open = new ConcurrentHashMap<>();

    /** A watch that is yet to be started. It counts until it ends. */
    synchronized GuestWatch reserve(ConversationId id) {
        if (Collections.frequency(open.values(), id) >= FileWatch.MAX_WATCHES) {
            throw new MikanException(
                    MikanException.Kind.BUSY,
                    "This conversation has " + FileWatch.MAX_WATCHES + " watches, which is the limit. Close one.");
        }
        var watch = new GuestWatch();
        open.put(watch, id);
        watch.whenEnded(() -> open.remove(watch));
        return watch;
    }

    void end(ConversationId id, String reason) {
        open.forEach((watch, owner) -> {
            if (owner.equals(id)) {
                watch.onClosed(reason);
            }
        });
    }

    void close() {
        List.copyOf(open.keySet()).forEach(GuestWatch::close);
    }
}
