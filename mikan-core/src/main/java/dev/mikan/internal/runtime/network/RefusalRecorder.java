package dev.mikan.internal.runtime.network;

import dev.mikan.MikanException;
import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.store.conversation.BlockedHosts;
import java.time.Duration;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * Writes one conversation's refusals to its {@link BlockedHosts}, off the gateway's threads. Those that come during a
 * write, or in the short pause after it, are written together, so a flood costs a bounded number of writes.
 */
final class RefusalRecorder {
    private static final Duration PAUSE = Duration.ofMillis(10);

    private record Key(String host, int port, Refusal why) {}

    private final BlockedHosts blocked;
    private final Supplier<UnaryOperator<String>> maskHost;
    private final InstantSource clock;
    private final Consumer<MikanException> onFailure;

    private LinkedHashMap<Key, Long> pending = new LinkedHashMap<>();
    private CompletableFuture<Void> nextWrite = new CompletableFuture<>();
    private CompletableFuture<Void> lastAsked = CompletableFuture.completedFuture(null);
    private boolean writing;
    private volatile boolean failing;

    RefusalRecorder(
            BlockedHosts blocked,
            Supplier<UnaryOperator<String>> maskHost,
            InstantSource clock,
            Consumer<MikanException> onFailure) {
        this.blocked = blocked;
        this.maskHost = maskHost;
        this.clock = clock;
        this.onFailure = onFailure;
    }

    /** The result completes once the refusal is written, or could not be. */
    synchronized CompletableFuture<Void> add(String host, int port, Refusal why) {
        pending.merge(new Key(host, port, why), 1L, Long::sum);
        if (pending.size() > BlockedHosts.MAX_ENTRIES) {
            pending.pollFirstEntry();
        }
        if (!writing) {
            writing = true;
            Thread.ofVirtual().name("mikan-refusals").start(this::writeAll);
        }
        lastAsked = nextWrite;
        return nextWrite;
    }

    /** Completes once all that was added so far is written. */
    synchronized CompletableFuture<Void> written() {
        return lastAsked;
    }

    private void writeAll() {
        while (true) {
            LinkedHashMap<Key, Long> batch;
            CompletableFuture<Void> written;
            synchronized (this) {
                if (pending.isEmpty()) {
                    writing = false;
                    return;
                }
                batch = pending;
                written = nextWrite;
                pending = new LinkedHashMap<>();
                nextWrite = new CompletableFuture<>();
            }
            try {
                blocked.add(entries(batch));
                failing = false;
            } catch (MikanException e) {
                if (!failing) {
                    onFailure.accept(e);
                }
                failing = true;
            } finally {
                written.complete(null);
            }
            LockSupport.parkNanos(PAUSE.toNanos());
        }
    }

    private List<BlockedHosts.Entry> entries(Map<Key, Long> batch) {
        UnaryOperator<String> mask = maskHost.get();
        return batch.entrySet().stream()
                .map(entry -> new BlockedHosts.Entry(
                        mask.apply(entry.getKey().host()),
                        entry.getKey().port(),
                        entry.getKey().why(),
                        entry.getValue(),
                        clock.instant(),
                        0))
                .toList();
    }
}
