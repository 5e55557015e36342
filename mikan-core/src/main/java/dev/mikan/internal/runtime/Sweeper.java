package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Stops idle sandboxes and evicts idle sessions. In the background it does so four times per idle timeout. */
final class Sweeper {
    private static final Duration TICK = Duration.ofMillis(250);
    private static final Duration MAX_PERIOD = Duration.ofSeconds(30);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final Services services;
    private final Sessions sessions;
    private final JobWatcher jobWatcher;
    private final CompletableFuture<Boolean> closing = new CompletableFuture<>();
    private volatile CompletableFuture<Boolean> background = CompletableFuture.completedFuture(true);

    Sweeper(Services services, Sessions sessions, JobWatcher jobWatcher) {
        this.services = services;
        this.sessions = sessions;
        this.jobWatcher = jobWatcher;
    }

    /**
     * Sweeps once. The guests that may run jobs are asked last and all at once, so a stuck one holds up nothing but the
     * result, which says whose sandboxes were stopped.
     */
    CompletableFuture<List<ConversationId>> sweep() {
        return sweep(conversation -> {});
    }

    private CompletableFuture<List<ConversationId>> sweep(Consumer<Conversation> withJobs) {
        sessions.evictIdle();
        if (!(services.lifecycle() instanceof ManagedLifecycle lifecycle)) {
            return CompletableFuture.completedFuture(List.of());
        }
        Settings settings = services.store().settings();
        ManagedLifecycle.Sweep sweep = lifecycle.sweep(settings);
        var stopped = new CopyOnWriteArrayList<>(sweep.stopped());
        stopped.forEach(sessions::evict);
        CompletableFuture<?>[] questions = sweep.flagged().stream()
                .map(conversation -> jobWatcher
                        .checkLater(
                                conversation, sessions.peek(conversation.id()).map(Session::runner))
                        .thenAccept(answer -> {
                            if (answer == JobWatcher.Answer.RUNNING) {
                                withJobs.accept(conversation);
                            } else if (answer == JobWatcher.Answer.NO_ANSWER) {
                                jobWatcher.noteUnanswered(conversation);
                                if (lifecycle.stopIfIdle(conversation, settings)) {
                                    stopped.add(conversation.id());
                                    sessions.evict(conversation.id());
                                }
                            }
                        }))
                .toArray(CompletableFuture<?>[]::new);
        return CompletableFuture.allOf(questions).thenApply(unused -> List.copyOf(stopped));
    }

    void start() {
        background = Detached.start(() -> {
            String lastFault = "";
            // In a filtered network the first sweep is at once, since jobs from before have no network until then.
            long lastSweep = System.nanoTime() - (isFiltered() ? MAX_PERIOD.toNanos() : 0);
            while (Detached.join(closing, () -> {}, TICK.toNanos()).isEmpty()) {
                long period = Math.min(services.store().settings().idleTimeout().toNanos() / 4, MAX_PERIOD.toNanos());
                if (System.nanoTime() - lastSweep >= period) {
                    String fault = trySweep();
                    // An engine that is down for an hour is worth one warning.
                    if (!fault.isEmpty() && !fault.equals(lastFault)) {
                        services.events().warn("Could not look for idle sandboxes. " + fault);
                    }
                    lastFault = fault;
                    lastSweep = System.nanoTime();
                }
            }
            return true;
        });
    }

    /** Returns what went wrong, or an empty string. */
    private String trySweep() {
        try {
            var unused = sweep(this::connectNetwork);
            return "";
        } catch (RuntimeException | Error e) {
            return Text.reason(e);
        }
    }

    private boolean isFiltered() {
        return services.isFiltered(services.store().settings());
    }

    /** Gives running jobs their filtered network, although no command has come to this process for them. */
    private void connectNetwork(Conversation conversation) {
        if (isFiltered()
                && services.workspace().isPresent()
                && !closing.isDone()
                && sessions.peek(conversation.id())
                        .filter(session -> session.network().isConnected())
                        .isEmpty()) {
            try (Lease lease = sessions.acquire(conversation.id(), Purpose.WATCH, new StopSignal())) {
                lease.connectNetwork();
            } catch (MikanException e) {
                services.events().warn("The jobs of " + conversation.key() + " have no network. " + e.getMessage());
            }
        }
    }

    /** Gives a sweep in progress a moment to finish. One that is cut short is finished by the next. */
    void close() {
        closing.complete(true);
        var unused = Detached.join(background, () -> {}, CLOSE_TIMEOUT.toNanos());
    }
}
