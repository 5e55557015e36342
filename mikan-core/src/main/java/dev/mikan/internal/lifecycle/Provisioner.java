package dev.mikan.internal.lifecycle;

import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.lifecycle.Provision.Postponed;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Drift;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Runner;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Brings one machine to its desired state. The caller holds the transition lock. */
final class Provisioner {
    /** Long enough for a caller that took the lease lock only to see whether it can go ahead. */
    private static final Duration LEASE_TIMEOUT = Duration.ofMillis(50);

    /** A mount stays with its file, so a restart is enough to mend this. */
    private static final String FILES_REPLACED = "a mounted file or directory was replaced on the host";

    /** How engines and the kernel say that something has run out. */
    private static final Pattern SHORTAGE =
            Pattern.compile("(?i)allocate|out of memory|no space|too many|temporarily unavailable|exchange full");

    /** The machine runs. See {@link Provision.Running}. */
    record Done(boolean restarted, Optional<Postponed> postponed, Optional<Runner> shells) {
        static final Done RESTARTED = new Done(true, Optional.empty(), Optional.empty());
    }

    private final Machines machines;
    private final MachinePlanner planner;
    private final RunRecords runs;
    private final SandboxLocks locks;
    private final JobFlags jobs;
    private final IdleStopper stopper;
    private final RunningLimit runningLimit;
    private final Optional<SparePool> spares;
    private final Consumer<Event> events;

    Provisioner(
            Machines machines,
            MachinePlanner planner,
            RunRecords runs,
            SandboxLocks locks,
            JobFlags jobs,
            IdleStopper stopper,
            RunningLimit runningLimit,
            Optional<SparePool> spares,
            Consumer<Event> events) {
        this.machines = machines;
        this.planner = planner;
        this.runs = runs;
        this.locks = locks;
        this.jobs = jobs;
        this.stopper = stopper;
        this.runningLimit = runningLimit;
        this.spares = spares;
        this.events = events;
    }

    /** Gives nothing if the machine must start and there is no room for it. */
    Optional<Done> provision(Conversation conversation, DesiredState desired, Consumer<String> notices) {
        Optional<Machine> machine = machines.find(conversation.key());
        if (machine.filter(Machine::running).isPresent()) {
            return Optional.of(update(conversation, desired, machine.get(), notices));
        }
        return runningLimit
                .reserve(conversation.key(), desired.settings().maxRunning())
                .map(place -> {
                    try (place) {
                        Optional<Done> claimed =
                                machine.isEmpty() ? claim(conversation, desired, notices) : Optional.empty();
                        return claimed.orElseGet(() -> {
                            start(conversation, desired, machine, notices);
                            return Done.RESTARTED;
                        });
                    }
                });
    }

    /** Gives a new conversation a spare, if one fits. */
    private Optional<Done> claim(Conversation conversation, DesiredState desired, Consumer<String> notices) {
        return spares.flatMap(pool -> pool.claim(conversation.placement(), desired, notices))
                .map(spare -> {
                    try {
                        record(conversation, desired, spare.machine());
                    } catch (MikanException e) {
                        spare.shells().close();
                        throw e;
                    }
                    events.accept(new Event.Lifecycle(
                            conversation.id(), Event.Transition.CREATED, "it was needed, and a spare was ready"));
                    return new Done(true, Optional.empty(), Optional.of(spare.shells()));
                });
    }

    /** Starts or replaces a machine. If something has run out, the spares go and it gets another try. */
    private Machine retryingWithoutSpares(Supplier<Machine> start) {
        try {
            return start.get();
        } catch (MikanException e) {
            boolean mayLackRoom =
                    e.kind() == Kind.BUSY || SHORTAGE.matcher(Text.reason(e)).find();
            if (mayLackRoom && spares.filter(SparePool::giveWay).isPresent()) {
                return start.get();
            }
            throw e;
        } finally {
            spares.ifPresent(SparePool::recount);
        }
    }

    /** Whether a running machine is as {@link #provision} would leave it. */
    boolean isCurrent(Conversation conversation, DesiredState desired, Machine machine) {
        Facts.Run run = desired.runOf(machine);
        MachineSpec spec = spec(conversation, desired, run.override(), notice -> {});
        return run.isRecorded()
                && spec.limits().equals(machine.limits())
                && machines.drift(machine, spec).isEmpty();
    }

    private Done update(Conversation conversation, DesiredState desired, Machine machine, Consumer<String> notices) {
        Facts.Run run = desired.runOf(machine);
        MachineSpec spec = spec(conversation, desired, run.override(), notices);
        Optional<Drift> drift = machines.drift(machine, spec);
        Optional<Drift> reason = reasonToRenew(conversation, desired, machine, spec, drift);
        Optional<Postponed> postponed = Optional.empty();
        if (reason.isPresent()) {
            try (Held idle =
                    locks.tryExclusiveLease(conversation.key(), LEASE_TIMEOUT).orElse(null)) {
                if (idle != null && !jobs.isRaised(conversation)) {
                    renew(conversation, desired, machine, drift, notices);
                    return Done.RESTARTED;
                }
                postponed = Optional.of(new Postponed(reason.get(), idle != null));
            }
        } else if (!run.isRecorded()) {
            // It was started by hand, or by a mikan that was killed before it could record the run.
            record(conversation, desired, machine);
        }
        applyLimits(conversation, machine, spec.limits(), notices);
        return new Done(false, postponed, Optional.empty());
    }

    /** See {@link Lifecycle#urgentDrift}. */
    Optional<Drift> urgentDrift(Conversation conversation, DesiredState desired, Machine machine) {
        MachineSpec spec = spec(conversation, desired, desired.runOf(machine).override(), notice -> {});
        return reasonToRenew(conversation, desired, machine, spec, machines.drift(machine, spec))
                .filter(Drift::unsafe);
    }

    /** Why a running machine must be replaced or restarted, and whether that can wait. */
    private Optional<Drift> reasonToRenew(
            Conversation conversation, DesiredState desired, Machine machine, MachineSpec spec, Optional<Drift> drift) {
        Facts.Run run = desired.runOf(machine);
        String sources = sources(conversation, desired);
        if (run.sources().isEmpty() || run.sources().equals(sources)) {
            return drift.map(found -> unlessOnlyWidened(found, spec, desired, machine));
        }
        return drift.filter(Drift::unsafe)
                .or(() -> Optional.of(new Drift(FILES_REPLACED, hasStaleMount(run, spec, sources))));
    }

    /** Where the whole workspace is the only mount, it is stale only if all that was in it has been replaced. */
    private static boolean hasStaleMount(Facts.Run run, MachineSpec spec, String sources) {
        return spec.mounts().size() > 1 || Workspace.haveNothingInCommon(run.sources(), sources);
    }

    /** The private mounts are a part of the full one, so commands may go on in them while the change waits. */
    private Drift unlessOnlyWidened(Drift drift, MachineSpec spec, DesiredState desired, Machine machine) {
        if (desired.mount() != WorkspaceMount.FULL || desired.runOf(machine).mount() != WorkspaceMount.PRIVATE) {
            return drift;
        }
        MachineSpec narrow = planner.spec(
                spec.placement(), desired.settings(), WorkspaceMount.PRIVATE, spec.limits(), spec.notices());
        return new Drift(
                drift.reason(),
                machines.drift(machine, narrow).filter(Drift::unsafe).isPresent());
    }

    /** Replaces or restarts a running machine. The caller holds both locks. */
    private void renew(
            Conversation conversation,
            DesiredState desired,
            Machine old,
            Optional<Drift> drift,
            Consumer<String> notices) {
        // Count it as running meanwhile, so that no other start takes its place.
        try (Held place = runningLimit.hold(conversation.key())) {
            if (drift.isPresent()) {
                replace(conversation, desired, old, spec(conversation, desired, Limits.NONE, notices), drift.get());
            } else {
                var unused = stopper.stop(conversation, FILES_REPLACED);
                notices.accept("The sandbox was restarted because " + FILES_REPLACED
                        + ". Background processes and temporary limits have ended.");
                start(conversation, desired, machines.find(conversation.key()), notices);
            }
        }
    }

    private void start(
            Conversation conversation, DesiredState desired, Optional<Machine> stopped, Consumer<String> notices) {
        MachineSpec spec = spec(conversation, desired, Limits.NONE, notices);
        Optional<Drift> drift = stopped.flatMap(machine -> machines.drift(machine, spec));
        if (drift.isPresent()) {
            replace(conversation, desired, stopped.orElseThrow(), spec, drift.get());
            return;
        }
        try {
            record(conversation, desired, retryingWithoutSpares(() -> machines.start(spec)));
        } catch (MikanException e) {
            throw stopped.isPresent() && e.kind() == Kind.UNAVAILABLE ? ManagedLifecycle.withWayOut(e) : e;
        }
        Event.Transition transition = stopped.isPresent() ? Event.Transition.STARTED : Event.Transition.CREATED;
        events.accept(new Event.Lifecycle(conversation.id(), transition, "it was needed"));
    }

    private void replace(Conversation conversation, DesiredState desired, Machine old, MachineSpec spec, Drift drift) {
        record(conversation, desired, retryingWithoutSpares(() -> machines.replace(old, spec)));
        spec.notices()
                .accept("The sandbox was replaced because " + drift.reason() + ". Kept: $HOME, "
                        + keptPaths(desired, spec)
                        + ". All other files are gone, and so are background processes and temporary limits.");
        events.accept(new Event.Lifecycle(conversation.id(), Event.Transition.REPLACED, drift.reason()));
    }

    /** What the old machine had mounted, and the new one has too. */
    private static String keptPaths(DesiredState desired, MachineSpec spec) {
        if (desired.run().mount() == WorkspaceMount.FULL
                && desired.mount() == WorkspaceMount.FULL
                && !spec.mounts().isEmpty()) {
            return "and " + GuestLayout.WORKSPACE;
        }
        if (spec.placement().id().isTemporary()) {
            return "and " + spec.placement().guestDirectory();
        }
        return spec.placement().guestDirectory()
                + ", and the shared MEMORY.md, skills and events"
                + (spec.mounts().isEmpty() ? " if they are mounted" : "");
    }

    /** If the new limits cannot be applied, commands still run, under the old ones. */
    private void applyLimits(Conversation conversation, Machine machine, Limits limits, Consumer<String> notices) {
        if (limits.equals(machine.limits())) {
            return;
        }
        try {
            Limits applied = machines.resize(machine, limits).limits();
            // An engine may keep default limits of its own where the settings have none.
            if (!applied.equals(machine.limits())) {
                events.accept(new Event.LimitsChanged(conversation.id(), "settings", applied));
            }
        } catch (MikanException e) {
            notices.accept("The limits are still " + machine.limits() + ". " + e.getMessage());
        }
    }

    private MachineSpec spec(
            Conversation conversation, DesiredState desired, Limits override, Consumer<String> notices) {
        Limits limits = planner.limits(override, desired.settings(), notices);
        return planner.spec(conversation.placement(), desired.settings(), desired.mount(), limits, notices);
    }

    /** Looked up anew, because {@link #spec} creates the files that were missing. */
    private String sources(Conversation conversation, DesiredState desired) {
        return planner.desired(conversation, desired.settings()).sources();
    }

    private void record(Conversation conversation, DesiredState desired, Machine machine) {
        var run = new Facts.Run(machine.run(), desired.mount(), sources(conversation, desired), Limits.NONE, false);
        runs.write(conversation, run);
    }
}
