package dev.mikan.app.e2b;

import dev.mikan.Egress;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.e2b.SandboxRecord.State;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One E2B sandbox or snapshot while mikan runs: its record, its conversation, and what is going on in it.
 *
 * <p>Changes of its record take turns. The library refuses to stop a sandbox that is in use, so a pause, a kill and a new
 * network first {@link #halt} it. A request that comes meanwhile waits, and then sees the new state.
 */
final class E2bSandbox {
    private static final int MAX_CALLS = 256;
    private static final Duration HALT_TIMEOUT = Duration.ofSeconds(15);
    private static final Duration AUTO_RESUME_LIFETIME = Duration.ofMinutes(5);

    private final Sandbox sandbox;
    private final RecordFiles files;
    private final CallsInFlight calls = new CallsInFlight(MAX_CALLS);
    private final Processes processes = new Processes();
    private final PolledWatches watches = new PolledWatches();
    private final GuestUser user;
    private final ReentrantLock changing = new ReentrantLock();
    private volatile SandboxRecord record;
    private boolean purged;

    E2bSandbox(SandboxRecord record, Sandbox sandbox, RecordFiles files) {
        this.record = record;
        this.sandbox = sandbox;
        this.files = files;
        this.user = new GuestUser(sandbox);
    }

    SandboxRecord record() {
        return record;
    }

    Sandbox sandbox() {
        return sandbox;
    }

    Processes processes() {
        return processes;
    }

    PolledWatches watches() {
        return watches;
    }

    GuestUser user() {
        return user;
    }

    /** Counts a request to envd until {@link #leave}. It refuses unless the sandbox runs, or resumes by itself. */
    void enterRunning(Call call) {
        if (record.state() == State.PAUSED && record.spec().autoResume()) {
            var unused = connect(AUTO_RESUME_LIFETIME);
        }
        enter(call);
        if (record.state() != State.RUNNING || record.hasEnded()) {
            leave(call);
            throw E2bError.notRunning();
        }
    }

    /** Counts a request until {@link #leave}, so that a halt cuts it. */
    void enter(Call call) {
        while (!calls.tryEnter(call)) {
            change(() -> {});
        }
    }

    void leave(Call call) {
        calls.leave(call);
    }

    void setLifetime(Duration lifetime) {
        change(() -> {
            if (record.state() != State.RUNNING || record.hasEnded()) {
                throw new E2bError(Code.NOT_FOUND, "The sandbox does not run. If it is paused, connect to it first.");
            }
            store(record.withState(State.RUNNING, endOf(lifetime)));
        });
    }

    /** Has it run for at least this long. Returns whether it was paused. */
    boolean connect(Duration lifetime) {
        changing.lock();
        try {
            checkExists();
            boolean paused = record.state() == State.PAUSED;
            if (paused) {
                sandbox.warm();
            }
            if (paused || endOf(lifetime) > record.ends()) {
                store(record.withState(State.RUNNING, endOf(lifetime)));
            }
            return paused;
        } finally {
            changing.unlock();
        }
    }

    static long endOf(Duration lifetime) {
        return System.currentTimeMillis() + lifetime.toMillis();
    }

    void pause() {
        change(() -> {
            checkExists();
            if (record.state() == State.PAUSED) {
                throw new E2bError(Code.ALREADY, "The sandbox is paused already.");
            }
            halt(E2bError.notRunning(), () -> {
                sandbox.stop();
                store(record.withState(State.PAUSED, System.currentTimeMillis()));
            });
        });
    }

    /** A filtered network takes new hosts as it runs. Any other change needs a new sandbox, and must not wait for one. */
    void setNetwork(NetworkRules rules) {
        change(() -> {
            checkExists();
            Egress egress = sandbox.egress();
            Optional<List<String>> before = egress.limit();
            boolean wasFiltered = egress.isFiltered();
            rules.applyTo(egress);
            store(record.withSpec(record.spec().withNetwork(rules)));
            if (!egress.limit().equals(before) && !(wasFiltered && egress.isFiltered())) {
                halt(
                        new E2bError(Code.FAILED, "The sandbox was restarted for its new network. Try again."),
                        sandbox::stop);
            }
        });
    }

    /** Purges it. If that fails, it stays {@link State#UNFINISHED}, and this can be repeated. */
    void kill() {
        change(() -> {
            if (purged) {
                return;
            }
            if (record.state() != State.UNFINISHED) {
                record = record.withState(State.UNFINISHED, record.ends());
                try {
                    files.write(record);
                } catch (MikanException e) {
                    // On a full disk, the purge is what makes room.
                }
            }
            halt(E2bError.notRunning(), sandbox::purge);
            files.delete(record);
            purged = true;
        });
    }

    /** Pauses or kills it if its lifetime is over, or finishes a kill. Returns whether it is purged now. */
    boolean endIfDue() {
        changing.lock();
        try {
            if (record.hasEnded()) {
                kill();
            } else if (record.isOverdue()) {
                pause();
            }
            return purged;
        } finally {
            changing.unlock();
        }
    }

    /** Ends the requests, processes and watches, and keeps new ones out while {@code then} runs. */
    private void halt(E2bError reason, Runnable then) {
        calls.setRefusing(true);
        try {
            calls.cutAll(reason);
            // Also before the wait, since a request may be waiting for the turn that a command has.
            processes.killAll();
            calls.awaitNone(HALT_TIMEOUT);
            processes.killAll();
            watches.closeAll();
            then.run();
        } finally {
            calls.setRefusing(false);
        }
    }

    private void checkExists() {
        if (record.hasEnded()) {
            throw E2bError.noSuchSandbox();
        }
    }

    /** The caller has the turn to change it, or is its maker. */
    void store(SandboxRecord next) {
        files.write(next);
        record = next;
    }

    /** Counts as use, so that it is not stopped for being idle before its lifetime ends. It starts none that has stopped. */
    void keepAwake() {
        SandboxStatus status = sandbox.status();
        if (status.state() == SandboxStatus.State.ABSENT && wasPurgedByOperator()) {
            kill();
        } else if (status.state() == SandboxStatus.State.RUNNING
                && !processes.hasRunningCommand()
                && changing.tryLock()) {
            try {
                if (record.state() == State.RUNNING) {
                    sandbox.warm();
                }
            } finally {
                changing.unlock();
            }
        }
    }

    private boolean wasPurgedByOperator() {
        try {
            var unused = sandbox.key();
            return false;
        } catch (MikanException e) {
            return e.kind() == MikanException.Kind.NOT_FOUND;
        }
    }

    private void change(Runnable work) {
        changing.lock();
        try {
            work.run();
        } finally {
            changing.unlock();
        }
    }
}
