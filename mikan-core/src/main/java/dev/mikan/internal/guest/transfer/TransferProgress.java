package dev.mikan.internal.guest.transfer;

import dev.mikan.Event;
import dev.mikan.SandboxFiles.Transfer;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Counts what a push or pull has done, and reports it once a second. */
final class TransferProgress {
    private static final long REPORT_INTERVAL_NANOS = Duration.ofSeconds(1).toNanos();
    private static final int MAX_SKIPPED_NAMES = 100;

    private final String verb;
    private final Consumer<Event> events;
    private final List<String> skipped = new ArrayList<>();
    private long moreSkipped;
    private long files;
    private long bytes;
    private long lastReport = System.nanoTime();

    TransferProgress(String verb, Consumer<Event> events) {
        this.verb = verb;
        this.events = events;
    }

    void add(int moreFiles, long moreBytes) {
        files += moreFiles;
        bytes += moreBytes;
        if (System.nanoTime() - lastReport >= REPORT_INTERVAL_NANOS) {
            lastReport = System.nanoTime();
            events.accept(
                    new Event.Progress(verb + ": " + new Transfer(files, bytes, List.of()).summary() + " so far."));
        }
    }

    /** Copies and counts exactly {@code size} bytes. */
    void copy(InputStream from, long size, OutputStream to) throws IOException {
        byte[] buffer = new byte[(int) Math.min(size, 64 << 10)];
        for (long left = size; left > 0; ) {
            int count = from.read(buffer, 0, (int) Math.min(left, buffer.length));
            if (count < 0) {
                throw new IOException("it shrank while it was read");
            }
            to.write(buffer, 0, count);
            add(0, count);
            left -= count;
        }
    }

    /** {@code why} follows the name, such as "is a device". */
    void skip(String name, String why) {
        if (skipped.size() < MAX_SKIPPED_NAMES) {
            skipped.add(Text.quoted(name) + " " + why);
        } else {
            moreSkipped++;
        }
    }

    Transfer result() {
        var all = new ArrayList<>(skipped);
        if (moreSkipped > 0) {
            all.add("and " + moreSkipped + " more");
        }
        return new Transfer(files, bytes, all);
    }
}
