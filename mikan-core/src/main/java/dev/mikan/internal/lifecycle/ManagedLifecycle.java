package dev.mikan.internal.lifecycle;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.SandboxStatus;
import dev.mikan.SandboxStatus.State;
import dev.mikan.Usage;
import dev.mikan.internal.lifecycle.snapshots.Recovery;
import dev.mikan.internal.lifecycle.snapshots.SnapshotContext;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.internal.util.SnapshotText;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Machine;
import dev.mikan.spi.Machines;
import dev.mikan.spi.NotStartedException;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The life of the sandboxes that mikan starts and stops: containers, pods or namespaces.
 *
 * <p>The engine is the truth about them, but asking it is slow. So after {@link #provision} has checked a machine, this
 * class remembers the {@link DesiredState} that it met. While that stays the same, {@link #tryLease} asks nobody. What
 * only the engine knows, such as a tag that moved, is noticed by {@link #sweep}.
 */
public final class ManagedLifecycle implements Lifecycle {
    /**
     * What a sweep found.
     *
     * @param flagged the running conversations that were left alone because of their {@link JobFlags job flag}
     */
    public record Sweep(List<ConversationId> stopped, List<Conversation> flagged) {}

    private final Machines machines;
    private final Store store;
    private final Conversations conversations;
    private final JobFlags jobs;
    private final InstantSource clock;
    private final Consumer<Event> events;
    private final SandboxLocks locks;
    private final RunRecords runs;
    private final MachinePlanner planner;
    private final IdleStopper stopper;
    private final RunningLimit runningLimit;
    private final Optional<SparePool> spares;
    private final Provisioner provisioner;
    private final SnapshotContext snapshots;

    /** By key, the desired state that each running machine was last seen to meet. */
    private final Map<String, DesiredState> verified = new ConcurrentHashMap<>();

    /**
     * @param scheme the mode's
     * @param workspace present if this mode mounts it, and it was named
     */
    public ManagedLifecycle(
            String scheme,
            Machines machines,
            boolean hasLimits,
            Store store,
            Optional<Workspace> workspace,
            JobFlags jobs,
            InstantSource clock,
            Consumer<Event> events) {
        this.machines = machines;
        this.store = store;
        this.conversations = store.conversations();
        this.jobs = jobs;
        this.clock = clock;
        this.events = events;
        this.locks = new SandboxLocks(store.locks());
        this.runs = new RunRecords(machines);
        this.planner = new MachinePlanner(machines, hasLimits, workspace, runs);
        this.stopper = new IdleStopper(machines, locks, verified, clock, events);
        this.runningLimit = new RunningLimit(machines, store, locks, jobs, stopper, events);
        this.spares = workspace.flatMap(found -> machines.spares()
                .map(backend -> new SparePool(
                        new SpareMachines(machines, backend, planner, store, found), machines, store, events)));
        this.provisioner = new Provisioner(machines, planner, runs, locks, jobs, stopper, runningLimit, spares, events);
        String where = scheme
                + workspace.map(found -> " with the workspace " + found.root()).orElse("");
        this.snapshots = new SnapshotContext(machines, store, where, planner::spec, clock, events);
    }

    /** Present in a mode that can have spares. */
    public Optional<SparePool> spares() {
        return spares;
    }

    public SnapshotContext snapshots() {
        return snapshots;
    }

    @Override
    public Optional<Held> tryLease(Conversation conversation, Settings settings) {
        Held lease = locks.lease(conversation.key());
        boolean unchanged = false;
        try {
            unchanged = planner.desired(conversation, settings).equals(verified.get(conversation.key()));
            return unchanged ? Optional.of(lease) : Optional.empty();
        } finally {
            if (!unchanged) {
                lease.close();
            }
        }
    }

    @Override
    public Provision provision(Conversation conversation, Settings settings) {
        String key = conversation.key();
        var notices = new CopyOnWriteArrayList<String>();
        try (Held transition = locks.transition(key)) {
            verified.remove(key);
            conversation.checkExists();
            new Recovery(snapshots).run(conversation);
            // A fork or a purge may have come since the settings were read.
            if (!conversation.facts().matches(settings)) {
                throw new NotStartedException("The conversation's settings changed just now. Try again.", null);
            }
            // Read before the work, so that a change which comes meanwhile is seen by the next command.
            DesiredState desired = planner.desired(conversation, settings);
            conversation.touch(clock.instant());
            Provisioner.Done done =
                    provisioner.provision(conversation, desired, notices::add).orElse(null);
            if (done == null) {
                return new Provision.NoRoom(settings.maxRunning(), runningLimit.flagged());
            }
            conversation.touch(clock.instant());
            if (done.postponed().isEmpty()) {
                verified.put(key, desired.withRun(runs.read(key, conversation.facts())));
            }
            return new Provision.Running(locks.lease(key), done.restarted(), notices, done.postponed(), done.shells());
        } catch (MikanException e) {
            // No result will carry them.
            notices.forEach(notice -> events.accept(new Event.Warning(notice)));
            throw e;
        }
    }

    @Override
    public Optional<Drift> urgentDrift(Conversation conversation, Settings settings) {
        if (planner.desired(conversation, settings).equals(verified.get(conversation.key()))) {
            return Optional.empty();
        }
        // With the lock, because planning makes directories, which a purge may be deleting.
        try (Held transition = locks.transition(conversation.key())) {
            return machines.find(conversation.key())
                    .filter(Machine::running)
                    .flatMap(machine ->
                            provisioner.urgentDrift(conversation, planner.desired(conversation, settings), machine));
        }
    }

    @Override
    public boolean isRunning(Conversation conversation) {
        return machines.find(conversation.key()).filter(Machine::running).isPresent();
    }

    /** The failure of a sandbox that has worked before, with the cure for one that a command broke. */
    public static MikanException withWayOut(MikanException failure) {
        String message = failure.getMessage() + " " + SnapshotText.WAY_OUT;
        return failure instanceof NotStartedException
                ? new NotStartedException(message, failure)
                : new MikanException(failure.kind(), message, failure);
    }

    /** Reads the limits that an agent asks for, and refuses those outside {@code sandbox.max}. */
    public Limits checkRequest(@Nullable String cpus, @Nullable String memory, Settings settings) {
        return LimitRules.request(cpus, memory, settings, machines.capacity());
    }

    /** The most that {@link #checkRequest} allows. */
    public Limits maxLimits(Settings settings) {
        return LimitRules.ceiling(settings, machines.capacity());
    }

    /** Sets limits that last until the machine stops, and returns notices. The caller holds a lease. */
    public List<String> overrideLimits(Conversation conversation, Settings settings, Limits asked, boolean boost) {
        var notices = new ArrayList<String>();
        try (Held transition = locks.transition(conversation.key())) {
            // If the record cannot be written, or mikan dies first, the next use takes the limits back.
            verified.remove(conversation.key());
            Machine machine = machines.find(conversation.key())
                    .filter(Machine::running)
                    .orElseThrow(() -> new NotStartedException("The sandbox stopped just now. Try again.", null));
            Facts.Run run = planner.desired(conversation, settings).runOf(machine);
            Limits override = asked.or(run.override());
            Machine resized = machines.resize(machine, planner.limits(override, settings, notices::add));
            runs.write(conversation, new Facts.Run(resized.run(), run.mount(), run.sources(), override, boost));
            events.accept(new Event.LimitsChanged(conversation.id(), boost ? "boost" : "request", resized.limits()));
        }
        return notices;
    }

    /** The caller holds {@link SandboxLocks#both}. */
    public void stop(Conversation conversation, String reason) {
        machines.stopElsewhere(conversation.key());
        if (!stopper.stop(conversation, reason)) {
            machines.tidy(conversation.key());
        }
    }

    /** With {@code purge}, what the back end stores for it goes too. The caller holds {@link SandboxLocks#both}. */
    public void remove(Conversation conversation, boolean purge) {
        verified.remove(conversation.key());
        boolean existed = machines.find(conversation.key()).isPresent();
        machines.stopElsewhere(conversation.key());
        machines.remove(conversation.key(), purge);
        runs.forgetStopped();
        if (purge) {
            machines.reclaimFiles(conversation.placement());
        }
        if (existed || purge) {
            events.accept(new Event.Lifecycle(
                    conversation.id(), Event.Transition.REMOVED, purge ? "it was purged" : "it was asked for"));
        }
    }

    public Optional<Usage> usage(Conversation conversation) {
        return machines.find(conversation.key())
                .filter(Machine::running)
                .or(() -> machines.findElsewhere(conversation.key()))
                .flatMap(machines::usage);
    }

    @Override
    public SandboxStatus status(Conversation conversation, Settings settings) {
        // An id that has no key yet must not see the machine of whoever takes that key next.
        boolean known = conversations.find(conversation.id()).isPresent();
        return known
                ? status(conversation, settings, machines.find(conversation.key()), machines.runningElsewhere())
                : status(conversation, settings, Optional.empty(), Set.of());
    }

    @Override
    public List<SandboxStatus> statuses(List<Conversation> all, Function<Conversation, Settings> settings) {
        var byKey = new HashMap<String, Machine>();
        if (!all.isEmpty()) {
            machines.list().forEach(machine -> byKey.put(machine.key(), machine));
        }
        Set<String> elsewhere = machines.runningElsewhere();
        return all.stream()
                .map(one -> status(one, settings.apply(one), Optional.ofNullable(byKey.get(one.key())), elsewhere))
                .toList();
    }

    private SandboxStatus status(
            Conversation conversation, Settings settings, Optional<Machine> machine, Set<String> elsewhere) {
        DesiredState desired = DesiredState.of(conversation, settings, Optional.empty(), runs);
        Optional<Machine> running = machine.filter(Machine::running);
        if (running.isEmpty() && elsewhere.contains(conversation.key())) {
            running = machines.findElsewhere(conversation.key());
            desired = desired.withRun(conversation.facts().run());
        }
        Facts.Run run = running.map(desired::runOf).orElse(Facts.Run.NONE);
        return new SandboxStatus(
                conversation.id(),
                conversation.key(),
                running.isPresent() || elsewhere.contains(conversation.key())
                        ? State.RUNNING
                        : machine.isPresent() ? State.STOPPED : State.ABSENT,
                running.map(Machine::limits).orElseGet(() -> planner.limits(Limits.NONE, settings, notice -> {})),
                run.boosted(),
                run.isRecorded() ? run.mount() : desired.mount(),
                conversation.lastUse());
    }

    /** Stops the idle machines, checks the others against the engine, and clears what crashes left behind. */
    public Sweep sweep() {
        var sweep = new Sweep(new ArrayList<>(), new ArrayList<>());
        spares.ifPresent(SparePool::sweep);
        if (!conversations.hasMoreThan(0)) {
            return sweep;
        }
        Set<String> running = machines.runningKeys();
        verified.keySet().retainAll(running);
        runs.forgetStopped();
        for (Conversation conversation :
                conversations.byKeys(running, fault -> events.accept(new Event.Warning(fault)))) {
            warnOnFailure(conversation.key(), () -> {
                Settings settings = store.settingsForUpkeep(conversation);
                if (jobs.isRaised(conversation)) {
                    sweep.flagged().add(conversation);
                } else if (stopper.stopIfIdle(conversation, settings.stopAfter())) {
                    sweep.stopped().add(conversation.id());
                }
                if (verified.containsKey(conversation.key())) {
                    unlessInTransition(conversation.key(), () -> verify(conversation, settings));
                }
            });
        }
        machines.untidy().forEach(key -> warnOnFailure(key, () -> unlessInTransition(key, () -> machines.tidy(key))));
        var recovery = new Recovery(snapshots);
        for (Conversation conversation : conversations.byKeys(recovery.keys(), fault -> {})) {
            // On a thread of its own, since it may have many files to delete.
            Thread.startVirtualThread(() -> warnOnFailure(
                    conversation.key(),
                    () -> unlessInTransition(conversation.key(), () -> recovery.run(conversation))));
        }
        removeUnused();
        return sweep;
    }

    /** Removes the stopped machines that have been unused for {@code sandbox.removeAfter}. */
    private void removeUnused() {
        if (store.allSettings().stream()
                .allMatch(settings -> settings.removeAfter().isEmpty())) {
            return;
        }
        List<String> stopped = machines.list().stream()
                .filter(machine -> !machine.running())
                .map(Machine::key)
                .toList();
        for (Conversation conversation : conversations.byKeys(stopped, fault -> {})) {
            warnOnFailure(
                    conversation.key(),
                    () -> store.allSettings()
                            // Where the template is gone, nothing says that its sandbox may go.
                            .find(conversation.facts().template())
                            .flatMap(Settings::removeAfter)
                            .ifPresent(time -> stopper.removeIfUnused(conversation, time)));
        }
    }

    /** Stops an idle machine whatever its job flag says, for a guest that can no longer be asked. */
    public boolean stopIfIdle(Conversation conversation) {
        Settings settings = store.settingsForUpkeep(conversation);
        var stopped = new AtomicBoolean();
        warnOnFailure(conversation.key(), () -> stopped.set(stopper.stopIfIdle(conversation, settings.idleTimeout())));
        return stopped.get();
    }

    private void verify(Conversation conversation, Settings settings) {
        DesiredState desired = planner.desired(conversation, settings);
        if (machines.find(conversation.key())
                .filter(found -> provisioner.isCurrent(conversation, desired, found))
                .isEmpty()) {
            verified.remove(conversation.key());
        }
    }

    private void unlessInTransition(String key, Runnable work) {
        try (Held transition = locks.tryTransition(key).orElse(null)) {
            if (transition != null) {
                work.run();
            }
        }
    }

    /** One machine's fault must not keep the sweep from the others. */
    private void warnOnFailure(String key, Runnable work) {
        try {
            work.run();
        } catch (MikanException e) {
            events.accept(new Event.Warning("Could not look after the sandbox " + key + ". " + e.getMessage()));
        }
    }
}
