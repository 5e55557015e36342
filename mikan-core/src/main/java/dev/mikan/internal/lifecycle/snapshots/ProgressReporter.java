package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.Event;
import dev.mikan.SandboxFiles;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Says what slow work is doing, at most once a second and only when that has changed. Quick work says nothing. */
final class ProgressReporter implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(1);
    private static final System.Logger LOG = System.getLogger(ProgressReporter.class.getName());

    private final String key;
    private final AtomicLong files = new AtomicLong();
    private final AtomicLong bytes = new AtomicLong();
    private volatile String step = "Preparing";
    private volatile boolean closed;

    ProgressReporter(String key, Consumer<Event> events) {
        this.key = key;
        Thread.startVirtualThread(() -> {
            String said = "";
            for (LockSupport.parkNanos(INTERVAL.toNanos()); !closed; LockSupport.parkNanos(INTERVAL.toNanos())) {
                String counts = new SandboxFiles.Transfer(files.get(), bytes.get(), List.of()).summary();
                String message = step + (files.get() == 0 ? "." : ": " + counts + " so far.");
                if (!message.equals(said)) {
                    events.accept(new Event.Progress(message));
                    said = message;
                }
            }
        });
    }

    /** Begins a step, such as "Saving the home". Each is also logged, at the level DEBUG. */
    void step(String name) {
        files.set(0);
        bytes.set(0);
        step = name;
        LOG.log(System.Logger.Level.DEBUG, () -> key + ": " + name);
    }

    void add(int moreFiles, long moreBytes) {
        files.addAndGet(moreFiles);
        bytes.addAndGet(moreBytes);
    }

    @Override
    public void close() {
        closed = true;
    }
}
