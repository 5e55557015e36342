package dev.mikan.internal.lifecycle;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Spares;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps {@code sandbox.spares} machines started, for conversations that have no files yet.
 *
 * <p><b>Filling.</b> Spares are made from the plain settings, one at a time, in the background. Temporary conversations have
 * other mounts, so once one has started, as many again are kept for those.
 *
 * <p><b>Claiming.</b> A new conversation gets the oldest spare that fits its settings. With none, it starts cold; it never
 * waits for one.
 *
 * <p><b>Dropping.</b> A spare goes when the settings or the image change, when a shared path is replaced, when it dies, and
 * when this process ends.
 *
 * <p><b>Giving way.</b> Spares take only the places that {@code sandbox.maxRunning} leaves free, and a conversation's start
 * does not count them. If such a start fails for lack of addresses, memory or the like, all spares go before it is tried again.
 *
 * <p><b>Failing.</b> The first failure of a series is a warning, and filling pauses for 30 s. If claims cannot work here, it
 * pauses until the settings change.
 */
public final class SparePool {
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(30);
    private static final Duration PAUSE_WHEN_FULL = Duration.ofSeconds(5);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final SpareMachines spares;
    private final Machines machines;
    private final Store store;
    private final Consumer<Event> events;

    /** Oldest first. Whoever removes one from here claims or discards it. */
    private final List<Spare> ready = new CopyOnWriteArrayList<>();

    private final AtomicBoolean cleared = new AtomicBoolean();
    private final AtomicBoolean failing = new AtomicBoolean();
    private final AtomicBoolean mustRecount = new AtomicBoolean();
    private volatile CompletableFuture<Void> tending = CompletableFuture.completedFuture(null);
    private volatile @Nullable Settings current;
    private volatile long pausedUntil = System.nanoTime();
    private volatile boolean unsupported;
    private volatile boolean temporariesToo;
    private volatile boolean closed;

    SparePool(SpareMachines spares, Machines machines, Store store, Consumer<Event> events) {
        this.spares = spares;
        this.machines = machines;
        this.store = store;
        this.events = events;
    }

    public int size() {
        return ready.size();
    }

    /**
     * Drops and starts spares as these settings ask, on another thread. One thread calls this, several times a second.
     *
     * @param prepare gets ready what a machine needs, or refuses the settings
     */
    public void tendLater(Settings settings, Runnable prepare) {
        if (tending.isDone() && (settings.spares() > 0 || !ready.isEmpty())) {
            tending = CompletableFuture.runAsync(() -> tend(settings, prepare), Thread::startVirtualThread);
        }
    }

    private void tend(Settings settings, Runnable prepare) {
        if (!settings.equals(current)) {
            current = settings;
            unsupported = false;
            failing.set(false);
            pause(Duration.ZERO);
        }
        try {
            if (!cleared.getAndSet(true)) {
                spares.discardAbandoned();
            }
            drop(spare -> unsupported || !spare.settings().equals(settings) || !spares.looksUsable(spare));
            if (mustRecount.getAndSet(false)) {
                List<Spare> surplus = ready.stream().skip(room(settings)).toList();
                drop(surplus::contains);
            }
            fill(settings, prepare);
        } catch (RuntimeException e) {
            onFailure(e);
        }
    }

    private void fill(Settings settings, Runnable prepare) {
        while (!closed
                && !unsupported
                && System.nanoTime() - pausedUntil >= 0
                && store.settings().equals(settings)) {
            long temporary = ready.stream().filter(Spare::isTemporary).count();
            long ordinary = ready.size() - temporary;
            boolean nextIsTemporary = temporariesToo && temporary <= ordinary;
            if ((nextIsTemporary ? temporary : ordinary) >= settings.spares()) {
                return;
            }
            if (ready.size() >= room(settings)) {
                pause(PAUSE_WHEN_FULL);
                return;
            }
            prepare.run();
            ready.add(spares.start(settings, nextIsTemporary));
            failing.set(false);
            drop(spare -> closed);
        }
    }

    /** How many places of {@code sandbox.maxRunning} no conversation has, as far as that matters for the spares. */
    private long room(Settings settings) {
        long most = 2L * settings.spares();
        return most < settings.maxRunning() && !store.conversations().hasMoreThan((int) (settings.maxRunning() - most))
                ? most
                : Math.max(0, settings.maxRunning() - machines.runningKeys().size());
    }

    /** The caller holds the conversation's transition lock, and has made room for it. */
    Optional<Spares.Started> claim(Placement conversation, DesiredState desired, Consumer<String> notices) {
        boolean temporary = conversation.id().isTemporary();
        if (temporary) {
            temporariesToo = true;
        }
        for (Spare spare : List.copyOf(ready)) {
            if (spare.isTemporary() == temporary
                    && spare.fits(desired)
                    && spares.isNew(conversation)
                    && ready.remove(spare)) {
                try {
                    Optional<Spares.Started> claimed = spares.claim(spare, conversation, desired, notices);
                    if (claimed.isPresent()) {
                        pause(Duration.ZERO);
                        return claimed;
                    }
                } catch (MikanException e) {
                    onFailure(e);
                }
                spares.discard(spare);
            }
        }
        return Optional.empty();
    }

    /** Discards all spares, those of other processes too, and returns whether there were any. */
    boolean giveWay() {
        boolean any = !ready.isEmpty();
        if (any || !tending.isDone()) {
            pause(PAUSE_AFTER_FAILURE);
        }
        drop(spare -> true);
        return spares.discardAll() || any;
    }

    /** Notes that a machine has started, and may have taken a spare's place. */
    void recount() {
        mustRecount.set(true);
    }

    /** Asks the engine about each spare, and clears what crashes left behind. */
    void sweep() {
        drop(spare -> !spares.isUsable(spare));
        spares.discardAbandoned();
        recount();
    }

    private void drop(Predicate<Spare> unwanted) {
        for (Spare spare : List.copyOf(ready)) {
            if (unwanted.test(spare) && ready.remove(spare)) {
                spares.discard(spare);
            }
        }
    }

    private void pause(Duration time) {
        pausedUntil = System.nanoTime() + time.toNanos();
    }

    private void onFailure(RuntimeException failure) {
        pause(PAUSE_AFTER_FAILURE);
        if (failure instanceof MikanException known && known.kind() == MikanException.Kind.UNSUPPORTED) {
            unsupported = true;
        }
        if (!failing.getAndSet(true) && !closed) {
            events.accept(new Event.Warning(
                    "New conversations start cold, because sandbox.spares does not work now. " + Text.reason(failure)));
        }
    }

    /** Gives a start in progress a moment to finish. What is left then is cleared by the next mikan. */
    public void close() {
        closed = true;
        drop(spare -> true);
        tending.copy()
                .exceptionally(failure -> null)
                .completeOnTimeout(null, CLOSE_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join();
    }
}
