package dev.mikan.app.e2b;

import dev.mikan.FileWatch;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.Hex;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The watches of one sandbox whose events are asked for and not streamed, as E2B's synchronous Python SDK has it. */
final class PolledWatches {
    /** The library limits those that run. This also counts those that have ended, and were not removed. */
    private static final int MAX_KEPT = 4 * FileWatch.MAX_WATCHES;

    private final Map<String, DirectoryWatch> byId = new HashMap<>();

    synchronized String add(DirectoryWatch watch) {
        if (byId.size() >= MAX_KEPT) {
            watch.close();
            throw new E2bError(Code.BUSY, "The sandbox has " + MAX_KEPT + " watchers. Stop those that have ended.");
        }
        String id = Hex.random(8);
        byId.put(id, watch);
        return id;
    }

    synchronized DirectoryWatch get(String id) {
        return Optional.ofNullable(byId.get(id))
                .orElseThrow(() -> new E2bError(Code.NOT_FOUND, "There is no such watcher. Create another."));
    }

    synchronized void remove(String id) {
        get(id).close();
        byId.remove(id);
    }

    synchronized void closeAll() {
        byId.values().forEach(DirectoryWatch::close);
        byId.clear();
    }
}
