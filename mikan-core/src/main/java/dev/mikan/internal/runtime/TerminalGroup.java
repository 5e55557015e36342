package dev.mikan.internal.runtime;

import dev.mikan.Activity;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.SecretMask;
import dev.mikan.Terminals;
import dev.mikan.internal.lifecycle.SandboxLocks;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.util.Monitor;
import dev.mikan.spi.Locks.Held;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One conversation's terminals in this process.
 *
 * <p>A terminal holds no lease, so a silent one lets its sandbox be stopped, which ends it. While a person is attached to
 * any, the group holds the lease lock as a running command does. {@link #watch} records use, and ends the terminals when
 * the conversation was purged, or when the settings would refuse a command in their sandbox.
 */
final class TerminalGroup {
    static final String PURGED = "the conversation was purged";
    private static final int MAX_ENDED = 16;
    private static final Duration KEEP_ENDED = Duration.ofHours(1);
    private static final Duration ANNOUNCE_TIMEOUT = Duration.ofSeconds(5);

    private final Services services;
    private final Conversation conversation;
    private final StoredVault vault;
    private final BooleanSupplier purged;
    private final Monitor monitor = new Monitor();
    private final List<RunningTerminal> terminals = new ArrayList<>();

    /** When each ended, in that order. */
    private final Map<RunningTerminal, Instant> ended = new LinkedHashMap<>();

    private int starting;
    private boolean retired;

    private final ReentrantLock holding = new ReentrantLock();
    private @Nullable Held hold;
    private int holdSuspensions;

    /** The caller has a lease, so no purge is under way. */
    TerminalGroup(Services services, Conversation conversation) {
        this.services = services;
        this.conversation = conversation;
        this.vault = services.store().vaults().forCommands(conversation.key());
        this.purged = services.data(conversation).watchForPurge();
    }

    /** Takes a place for a new terminal, until {@link #started}. Fails if this group is no longer in use. */
    boolean tryReserve() {
        boolean stale = purged.getAsBoolean();
        return monitor.call(() -> {
            if (retired || stale) {
                return false;
            }
            if (starting + running().size() >= Terminals.MAX_RUNNING) {
                throw new MikanException(
                        Kind.BUSY,
                        "This conversation has " + Terminals.MAX_RUNNING
                                + " terminals running, which is the limit. Close one.");
            }
            starting++;
            return true;
        });
    }

    /** @param terminal empty if it could not start */
    void started(Optional<RunningTerminal> terminal) {
        monitor.change(() -> {
            starting--;
            terminal.ifPresent(terminals::add);
        });
        terminal.ifPresent(made -> {
            services.events().accept(new Event.TerminalOpened(conversation.id(), made.id(), made.command()));
            long start = System.nanoTime();
            ActivityBoard.Entry listed =
                    services.activity().add(conversation.id(), Activity.Kind.TERMINAL, made.id(), made::command);
            // Not on the thread that reads the guest, which must not wait for a listener.
            var unused = made.guest()
                    .whenEnded()
                    .thenAcceptAsync(
                            outcome -> {
                                listed.close();
                                onEnded(made, outcome, Duration.ofNanos(System.nanoTime() - start));
                            },
                            Thread::startVirtualThread);
        });
    }

    private void onEnded(RunningTerminal terminal, Outcome outcome, Duration duration) {
        services.events().accept(new Event.TerminalEnded(conversation.id(), terminal.id(), outcome, duration));
        monitor.change(() -> {
            if (terminals.contains(terminal)) {
                ended.put(terminal, services.clock().instant());
            }
            if (ended.size() > MAX_ENDED) {
                forget(ended.keySet().iterator().next());
            }
        });
        updateHold();
    }

    private void forget(RunningTerminal terminal) {
        terminals.remove(terminal);
        ended.remove(terminal);
    }

    /** Takes a terminal that has ended off the list, once its end has been announced. */
    void remove(RunningTerminal terminal) {
        awaitAnnounced(terminal);
        monitor.change(() -> forget(terminal));
        updateHold();
    }

    /** Not for ever, since the caller may be the very listener that is being told. */
    private void awaitAnnounced(RunningTerminal terminal) {
        var unused = monitor.await(
                () -> ended.containsKey(terminal) || !terminals.contains(terminal), ANNOUNCE_TIMEOUT.toNanos());
    }

    List<RunningTerminal> list() {
        return purged.getAsBoolean() ? List.of() : all();
    }

    private List<RunningTerminal> all() {
        return monitor.call(() -> List.copyOf(terminals));
    }

    private List<RunningTerminal> running() {
        return all().stream().filter(terminal -> terminal.outcome().isEmpty()).toList();
    }

    boolean isRunning() {
        return !running().isEmpty();
    }

    SecretMask mask() {
        return vault.snapshot().mask();
    }

    /** Ends those that run, and waits until that has been announced. Their screens stay. */
    void endAll(Outcome outcome) {
        List<RunningTerminal> all = all();
        all.forEach(terminal -> terminal.guest().requestEnd(outcome));
        all.stream()
                .map(terminal -> Detached.start(() -> {
                    terminal.guest().awaitEnd();
                    awaitAnnounced(terminal);
                    return true;
                }))
                .toList()
                .forEach(CompletableFuture::join);
    }

    /** Holds the lease lock exactly while a person is attached to a running terminal. */
    void updateHold() {
        holding.lock();
        try {
            boolean wanted = holdSuspensions == 0 && isAttached();
            Held held = hold;
            if (wanted && held == null) {
                hold = new SandboxLocks(services.store().locks()).lease(conversation.key());
            } else if (!wanted && held != null) {
                held.close();
                hold = null;
            }
        } finally {
            holding.unlock();
        }
    }

    /** Lets go of the lease lock until the result is closed, so that a stop from this process is not refused for it. */
    Held suspendHold() {
        changeSuspensions(1);
        return () -> changeSuspensions(-1);
    }

    private void changeSuspensions(int change) {
        holding.lock();
        try {
            holdSuspensions += change;
            updateHold();
        } finally {
            holding.unlock();
        }
    }

    private boolean isAttached() {
        return running().stream().anyMatch(terminal -> terminal.guest().isAttached());
    }

    /** One round of the watch. Returns false when nothing is left to watch, and the group takes no more terminals. */
    boolean watch() {
        if (purged.getAsBoolean()) {
            endAll(new Outcome.Lost(PURGED));
            all().forEach(this::remove);
        }
        if (all().stream().filter(RunningTerminal::takeActivity).count() > 0 || isAttached()) {
            conversation.touchIfUsed(services.clock().instant());
        }
        if (isRunning()) {
            RunningCheck.reasonToEnd(services, conversation).ifPresent(reason -> endAll(new Outcome.Lost(reason)));
        }
        updateHold();
        Instant limit = services.clock().instant().minus(KEEP_ENDED);
        return monitor.call(() -> {
            Map.copyOf(ended).forEach((terminal, time) -> {
                if (time.isBefore(limit)) {
                    forget(terminal);
                }
            });
            retired = terminals.isEmpty() && starting == 0;
            return !retired;
        });
    }
}
