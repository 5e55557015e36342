package dev.mikan.internal.runtime;

import dev.mikan.Activity;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.PublishedActivity;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The commands and terminals that run now. Those of this process are kept in memory. A thread in the background publishes
 * each one that has run for {@link #DELAY}, so a quick command costs no write to disk and no masking.
 */
final class ActivityBoard {
    private static final Duration DELAY = Duration.ofMillis(200);
    private static final int MAX_COMMAND_CHARS = 1000;

    private final PublishedActivity published;
    private final InstantSource clock;
    private final Events events;
    private final Set<Entry> entries = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean publishing = new AtomicBoolean();
    private final AtomicBoolean warned = new AtomicBoolean();

    ActivityBoard(PublishedActivity published, InstantSource clock, Events events) {
        this.published = published;
        this.clock = clock;
        this.events = events;
    }

    /** Lists it until the result is closed. Any thread may ask for {@code maskedCommand}. */
    Entry add(ConversationId conversation, Activity.Kind kind, String id, Supplier<String> maskedCommand) {
        var entry = new Entry(conversation, kind, id, maskedCommand);
        entries.add(entry);
        if (!publishing.get() && !publishing.getAndSet(true)) {
            Thread.startVirtualThread(this::publishUntilNoneWaits);
        }
        return entry;
    }

    /** Those of every process, in no order. */
    List<Activity> list() {
        return Stream.concat(entries.stream().map(Entry::describe), published.ofOthers().stream())
                .toList();
    }

    PublishedActivity published() {
        return published;
    }

    void close() {
        entries.forEach(Entry::close);
        published.close();
    }

    /** Call it after masking, since half of a secret would not be recognised. */
    static String shorten(String maskedCommand) {
        if (maskedCommand.length() <= MAX_COMMAND_CHARS) {
            return maskedCommand;
        }
        boolean splitsPair = Character.isHighSurrogate(maskedCommand.charAt(MAX_COMMAND_CHARS - 1));
        return maskedCommand.substring(0, MAX_COMMAND_CHARS - (splitsPair ? 1 : 0)) + "...";
    }

    private void publishUntilNoneWaits() {
        do {
            LockSupport.parkNanos(DELAY.toNanos());
            try {
                entries.forEach(Entry::publishIfDue);
            } finally {
                publishing.set(false);
            }
        } while (entries.stream().anyMatch(entry -> entry.waiting) && !publishing.getAndSet(true));
    }

    /** One command or terminal. */
    final class Entry implements AutoCloseable {
        private final ConversationId conversation;
        private final Activity.Kind kind;
        private final String id;
        private final Supplier<String> maskedCommand;
        private final Instant started = clock.instant();
        private final long startedNanos = System.nanoTime();
        private volatile boolean waiting = true;
        private @Nullable Path file;

        private Entry(ConversationId conversation, Activity.Kind kind, String id, Supplier<String> maskedCommand) {
            this.conversation = conversation;
            this.kind = kind;
            this.id = id;
            this.maskedCommand = maskedCommand;
        }

        private Activity describe() {
            return new Activity(
                    conversation, kind, id, shorten(maskedCommand.get()), started.truncatedTo(ChronoUnit.MILLIS));
        }

        private void publishIfDue() {
            if (waiting && System.nanoTime() - startedNanos >= DELAY.toNanos()) {
                try {
                    publish(describe());
                } catch (MikanException e) {
                    if (!warned.getAndSet(true)) {
                        events.warn("Other mikan processes cannot see all that runs in this one. " + e.getMessage());
                    }
                }
            }
        }

        private synchronized void publish(Activity activity) {
            if (waiting) {
                waiting = false;
                file = published.publish(activity);
            }
        }

        @Override
        public synchronized void close() {
            waiting = false;
            entries.remove(this);
            if (file != null) {
                var unused = file.toFile().delete();
            }
        }
    }
}
