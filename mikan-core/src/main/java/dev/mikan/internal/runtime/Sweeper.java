package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Stops idle sandboxes, evicts idle sessions, and looks after jobs, disks and spares. In the background it does so four times per idle timeout. */
final class Sweeper {
    private static final Duration TICK = Duration.ofMillis(250);
    private static final Duration MAX_PERIOD = Duration.ofSeconds(30);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final Services services;
    private final Sessions sessions;
    private final JobWatcher jobWatcher;
    private final JobPoller jobPoller;
    private final DiskSweeper disks;
    private final CompletableFuture<Boolean> closing = new CompletableFuture<>();
    private volatile CompletableFuture<Boolean> background = CompletableFuture.completedFuture(true);

    private boolean toldOfNoSpares;

    Sweeper(Services services, Sessions sessions, JobWatcher jobWatcher, JobPoller jobPoller) {
        this.services = services;
        this.sessions = sessions;
        this.jobWatcher = jobWatcher;
        this.jobPoller = jobPoller;
        this.disks = new DiskSweeper(services, sessions);
    }

    /**
     * Sweeps once. The guests that may run jobs are asked last and all at once, so a stuck one holds up nothing but the
     * result, which says whose sandboxes were stopped.
     */
    CompletableFuture<List<ConversationId>> sweep() {
        return sweep(conversation -> {}, Duration.ZERO);
    }

    private CompletableFuture<List<ConversationId>> sweep(Consumer<Conversation> withJobs, Duration period) {
        sessions.evictIdle();
        sessions.renewTokens();
        if (!(services.lifecycle() instanceof ManagedLifecycle lifecycle)) {
            return CompletableFuture.allOf(jobPoller.sweep(Set.of()), disks.sweep(period))
                    .thenApply(unused -> List.of());
        }
        ManagedLifecycle.Sweep sweep = lifecycle.sweep();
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
                                if (lifecycle.stopIfIdle(conversation)) {
                                    stopped.add(conversation.id());
                                    sessions.evict(conversation.id());
                                }
                            }
                        }))
                .toArray(CompletableFuture<?>[]::new);
        Set<String> asked = sweep.flagged().stream().map(Conversation::key).collect(Collectors.toSet());
        return CompletableFuture.allOf(CompletableFuture.allOf(questions), jobPoller.sweep(asked), disks.sweep(period))
                .thenApply(unused -> List.copyOf(stopped));
    }

    void start(boolean keepSpares) {
        background = Detached.start(() -> {
            String lastFault = "";
            // In a filtered network the first sweep is at once, since jobs from before have no network until then.
            long lastSweep = System.nanoTime() - (isAnyFiltered() ? MAX_PERIOD.toNanos() : 0);
            while (Detached.join(closing, () -> {}, TICK.toNanos()).isEmpty()) {
                if (keepSpares) {
                    tendSpares();
                }
                long period = Math.min(shortestIdleTime().toNanos() / 4, MAX_PERIOD.toNanos());
                if (System.nanoTime() - lastSweep >= period) {
                    String fault = trySweep(Duration.ofNanos(period));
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

    private void tendSpares() {
        Settings settings = services.store().settings();
        services.spares().ifPresent(pool -> pool.tendLater(settings, () -> prepareForSpares(settings)));
        if (services.spares().isEmpty() && settings.spares() > 0 && !toldOfNoSpares) {
            toldOfNoSpares = true;
            services.events().warn("sandbox.spares has no effect here. It needs image: or local, and a workspace.");
        }
    }

    /** Does what a command would do before its sandbox starts. */
    private void prepareForSpares(Settings settings) {
        services.mode().checkEnforceable(settings, services.backend().capabilities());
        if (services.isFiltered(settings)) {
            services.filteredNetwork().prepare(settings.egress());
        }
    }

    /** Returns what went wrong, or an empty string. */
    private String trySweep(Duration period) {
        try {
            var unused = sweep(this::connectNetwork, period);
            return "";
        } catch (RuntimeException | Error e) {
            return Text.reason(e);
        }
    }

    private Duration shortestIdleTime() {
        return Collections.min(
                services.store().allSettings().stream().map(Settings::stopAfter).toList());
    }

    private boolean isAnyFiltered() {
        return services.store().allSettings().stream().anyMatch(services::isFiltered);
    }

    /** Gives running jobs their filtered network, although no command has come to this process for them. */
    private void connectNetwork(Conversation conversation) {
        if (services.isFiltered(services.store().settingsForUpkeep(conversation))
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
        disks.close();
    }
}
