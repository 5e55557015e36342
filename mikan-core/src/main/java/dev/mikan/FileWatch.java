package dev.mikan;

import java.time.Duration;
import java.util.List;

/**
 * The changes in a directory of a sandbox, from {@link SandboxFiles#watch} on. It does not count as use. It ends when it is
 * closed, when the sandbox stops, and when the directory is removed or moved. It also ends rather than lose a change.
 */
public interface FileWatch extends AutoCloseable {
    /** The most that a conversation has at once. One more is {@link MikanException.Kind#BUSY}. */
    int MAX_WATCHES = 16;

    /** What happened. A rename is {@link #MOVED_AWAY} for the old name, and {@link #CREATED} for the new one. */
    enum Kind {
        CREATED,
        WRITTEN,
        REMOVED,
        MOVED_AWAY,
        /** Its mode, owner or times changed. */
        ATTRIBUTES
    }

    /** One change. {@code path} is relative to the watched directory. */
    record Change(Kind kind, String path) {}

    /**
     * Takes the changes that have come, oldest first, and waits up to {@code limit} if there is none. What appears in a new
     * directory may be reported twice. An interrupt ends the wait, and the thread stays interrupted.
     *
     * @throws MikanException once the watch has ended and all its changes are taken
     */
    List<Change> poll(Duration limit);

    /** Closing again does no harm. */
    @Override
    void close();
}
