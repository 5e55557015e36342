package dev.mikan.internal.runtime.network;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Turns one conversation's traffic into {@link Event.Egress}, off the gateway's threads. Equal events within a second
 * become one with a count. A guest must not fill the audit log, so it has an allowance of distinct events that refills
 * slowly, and those beyond it are only counted, under the host {@code *}. Requests that carry a secret have an allowance
 * of their own, so that a flood of others cannot hide them.
 */
final class EgressEvents {
    private static final Duration PERIOD = Duration.ofSeconds(1);
    private static final int BURST = 1000;
    private static final double REFILL_PER_SECOND = 5;

    private record Key(String host, int port, String verdict, String request, List<String> secrets) {}

    private final ConversationId id;
    private final Consumer<Event> events;
    private final Supplier<GuestTextMask> masks;
    private final Allowance plain = new Allowance();
    private final Allowance withSecrets = new Allowance();
    private final ReentrantLock flushing = new ReentrantLock();
    private Map<Key, Long> pending = new LinkedHashMap<>();
    private List<String> summedSecrets = List.of();

    EgressEvents(ConversationId id, Consumer<Event> events, Supplier<GuestTextMask> masks) {
        this.id = id;
        this.events = events;
        this.masks = masks;
    }

    synchronized void add(String host, int port, String verdict, String request, List<String> secrets) {
        if (pending.isEmpty()) {
            Thread.ofVirtual().name("mikan-egress-events").start(() -> {
                LockSupport.parkNanos(PERIOD.toNanos());
                flush();
            });
        }
        var key = new Key(host, port, verdict, GuestTextMask.bounded(request), secrets);
        if (pending.containsKey(key) || (secrets.isEmpty() ? plain : withSecrets).tryTake()) {
            pending.merge(key, 1L, Long::sum);
        } else if (secrets.isEmpty()) {
            pending.merge(new Key("*", 0, verdict, "", List.of()), 1L, Long::sum);
        } else {
            countWithSecrets(verdict, secrets);
        }
    }

    /** One event names all of their secrets, so that each request counts once and no mix of secrets makes another. */
    private void countWithSecrets(String verdict, List<String> secrets) {
        var names = new TreeSet<>(summedSecrets);
        names.addAll(secrets);
        Long before = summedSecrets.isEmpty() ? null : pending.remove(new Key("*", 0, verdict, "", summedSecrets));
        summedSecrets = List.copyOf(names);
        pending.put(new Key("*", 0, verdict, "", summedSecrets), before == null ? 1 : before + 1);
    }

    /** Sends what is pending now. */
    void flush() {
        flushing.lock();
        try {
            List<Map.Entry<Key, Long>> batch;
            synchronized (this) {
                batch = new ArrayList<>(pending.entrySet());
                pending = new LinkedHashMap<>();
                summedSecrets = List.of();
            }
            if (!batch.isEmpty()) {
                GuestTextMask mask = masks.get();
                batch.forEach(entry -> send(entry.getKey(), entry.getValue(), mask));
            }
        } finally {
            flushing.unlock();
        }
    }

    private void send(Key key, long count, GuestTextMask mask) {
        events.accept(new Event.Egress(
                id,
                mask.host(key.host()),
                key.port(),
                key.verdict(),
                mask.request(key.request()),
                key.secrets(),
                count));
    }

    private static final class Allowance {
        private double left = BURST;
        private long refilled = System.nanoTime();

        boolean tryTake() {
            long now = System.nanoTime();
            left = Math.min(BURST, left + (now - refilled) / 1e9 * REFILL_PER_SECOND);
            refilled = now;
            if (left < 1) {
                return false;
            }
            left--;
            return true;
        }
    }
}
