package dev.mikan.internal.guest.transfer;

import dev.mikan.Event;
import dev.mikan.SandboxFiles.Transfer;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Counts what a push or pull has done, and reports it once a second. */
final class Tally {
    private static final long REPORT_NANOS = Duration.ofSeconds(1).toNanos();
    private static final int MOST_NAMED = 100;

    private final String verb;
    private final Consumer<Event> events;
    private final List<String> skipped = new ArrayList<>();
    private long unnamed;
    private long files;
    private long bytes;
    private long reported = System.nanoTime();

    Tally(String verb, Consumer<Event> events) {
        this.verb = verb;
        this.events = events;
    }

    synchronized void add(int moreFiles, long moreBytes) {
        files += moreFiles;
        bytes += moreBytes;
        if (System.nanoTime() - reported >= REPORT_NANOS) {
            reported = System.nanoTime();
            events.accept(
                    new Event.Progress(verb + ": " + new Transfer(files, bytes, List.of()).summary() + " so far."));
        }
    }

    /** {@code why} follows the name, such as "is a device". */
    synchronized void skip(String name, String why) {
        if (skipped.size() < MOST_NAMED) {
            skipped.add(Text.quoted(name) + " " + why);
        } else {
            unnamed++;
        }
    }

    synchronized Transfer result() {
        var all = new ArrayList<>(skipped);
        if (unnamed > 0) {
            all.add("and " + unnamed + " more");
        }
        return new Transfer(files, bytes, all);
    }
}
