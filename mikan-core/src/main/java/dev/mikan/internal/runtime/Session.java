package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxStatus;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.credentials.CredentialDelivery;
import dev.mikan.internal.guest.environment.GuestEnvironment;
import dev.mikan.internal.guest.files.Uploads;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.lifecycle.Provision;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.vault.TokenRenewal;
import dev.mikan.internal.store.vault.VaultSnapshot;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Runner;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * This process's connection to one conversation's sandbox: its shells, its parsed vault, and what was delivered to it.
 * Its methods run on {@link Detached} threads.
 */
final class Session {
    private static final int MAX_LEASES = 32;
    private static final Duration WAIT_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration POLL = Duration.ofMillis(200);
    private static final long MAX_POLLS = WAIT_TIMEOUT.dividedBy(POLL);

    /** While it waits for room, a caller has the guests asked about their jobs at one poll in this many. */
    private static final int POLLS_PER_JOB_CHECK = 25;

    private static final int RETIRED = -1;

    /**
     * The sandbox runs, and is not stopped or replaced until {@code lock} is closed.
     *
     * @param settings those that it was checked against
     * @param slow whether it took the slow path
     */
    record Attachment(Held lock, Settings settings, boolean slow) {}

    private final Services services;
    private final Conversation conversation;
    private final JobWatcher jobWatcher;
    private final Consumer<String> notices;
    private final Runner runner;
    private final StoredVault vault;
    private final CredentialDelivery credentials;
    private final TokenRenewal renewal;
    private final AtomicBoolean renewing = new AtomicBoolean();
    private final SessionNetwork network;

    /** How many leases are open or waited for, or {@link #RETIRED}. */
    private final AtomicInteger users = new AtomicInteger();

    private final Semaphore turns = new Semaphore(MAX_LEASES, true);
    private final ReentrantLock connecting = new ReentrantLock();

    /** Whether the runner's shells were opened in the machine that the lifecycle last checked. */
    private volatile boolean checked;

    private volatile GuestLayout layout;
    private volatile Guest guest;
    private volatile Instant lastUse;
    private volatile Optional<String> lastTemplate = Optional.empty();

    Session(Services services, Conversation conversation, JobWatcher jobWatcher, Consumer<String> notices) {
        this.services = services;
        this.conversation = conversation;
        this.jobWatcher = jobWatcher;
        this.notices = notices;
        this.runner = services.backend().runner(conversation.placement());
        this.layout = services.backend().layout(conversation.placement());
        this.guest = newGuest();
        this.vault = services.store().vaults().forCommands(conversation.key());
        this.credentials = new CredentialDelivery(
                services.store().state(),
                vault,
                conversation.placement(),
                layout,
                services.backend().capabilities());
        this.renewal = new TokenRenewal(
                services.store().vaults(),
                services.store().locks(),
                vault,
                services.refresher(),
                services.clock(),
                notices);
        this.network = new SessionNetwork(services, conversation, vault, runner, notices);
        this.lastUse = services.clock().instant();
    }

    private Guest newGuest() {
        return new Guest(
                runner,
                layout.workingDirectory(),
                !services.backend().isSandboxed(),
                services.can(Capability.STREAMING),
                notices);
    }

    /** Has the sandbox running and connected. A shell that is still open proves that it has not stopped. */
    Attachment attach(Purpose purpose, StopSignal stop) {
        syncMemoryFile();
        Settings settings = settingsFor(purpose);
        return tryWarm(settings)
                .map(lock -> new Attachment(lock, settings, false))
                .orElseGet(() -> attachSlowly(purpose, stop));
    }

    private Optional<Held> tryWarm(Settings settings) {
        Optional<Held> lock = services.lifecycle().tryLease(conversation, settings);
        if (checked && runner.connected()) {
            return lock;
        }
        lock.ifPresent(Held::close);
        return Optional.empty();
    }

    /** Waits while the sandbox has no room to start, or while other commands keep it from an urgent replacement. */
    private Attachment attachSlowly(Purpose purpose, StopSignal stop) {
        if (purpose == Purpose.WATCH) {
            SandboxStatus status = services.lifecycle().status(conversation, settingsFor(purpose));
            if (status.state() != SandboxStatus.State.RUNNING) {
                throw new MikanException(
                        Kind.CONFLICT, "The sandbox was stopped during the wait. List the jobs to see what is left.");
            }
        }
        Instant deadline = services.clock().instant().plus(WAIT_TIMEOUT);
        for (int poll = 0; ; poll++) {
            Settings settings = settingsFor(purpose);
            // The polls are counted too, because a caller's clock may stand still.
            boolean giveUp = stop.reason().isPresent()
                    || poll >= MAX_POLLS
                    || services.clock().instant().isAfter(deadline);
            switch (provision(settings)) {
                case Provision.Running running -> {
                    Provision.Postponed postponed = running.postponed()
                            .filter(unused -> purpose == Purpose.WORK)
                            .orElse(null);
                    if (postponed == null || !postponed.drift().unsafe()) {
                        if (postponed != null) {
                            notices.accept("This sandbox will be replaced because "
                                    + postponed.drift().reason() + ", once no command or job is running in it.");
                        }
                        return new Attachment(running.lease(), settings, true);
                    }
                    running.lease().close();
                    if (giveUp || postponed.byJobs()) {
                        throw new MikanException(
                                Kind.CONFLICT,
                                "Nothing new runs in this sandbox until it is replaced, because "
                                        + postponed.drift().reason()
                                        + ". Kill its jobs and let its commands end, or stop it.");
                    }
                }
                case Provision.NoRoom full -> {
                    if (giveUp) {
                        throw new MikanException(
                                Kind.BUSY,
                                "All " + full.maxRunning() + " sandboxes that sandbox.maxRunning allows were busy for "
                                        + WAIT_TIMEOUT.toSeconds() + " s. Try again later, or raise that setting.");
                    }
                    if (poll % POLLS_PER_JOB_CHECK == 0) {
                        for (Conversation other : full.flagged()) {
                            var unused = jobWatcher.checkLater(other, Optional.empty());
                        }
                    }
                }
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    private Settings settingsFor(Purpose purpose) {
        Settings settings = services.store().settings(conversation);
        lastTemplate = settings.template();
        if (purpose == Purpose.WORK) {
            services.mode().checkEnforceable(settings, services.backend().capabilities());
        }
        network.prepare(settings, purpose);
        return settings;
    }

    /** One thread at a time, so that of many first commands only one asks the engine and opens the first shell. */
    private Provision provision(Settings settings) {
        connecting.lock();
        try {
            Optional<Held> meanwhile = tryWarm(settings);
            if (meanwhile.isPresent()) {
                return new Provision.Running(meanwhile.get());
            }
            Provision provision = provisionAndConnect(settings);
            if (provision instanceof Provision.Running running
                    && running.postponed().filter(Provision.Postponed::byJobs).isPresent()
                    && jobWatcher.check(conversation, runner) == JobWatcher.Answer.NONE_RUNNING) {
                running.lease().close();
                return provisionAndConnect(settings);
            }
            return provision;
        } finally {
            connecting.unlock();
        }
    }

    private Provision provisionAndConnect(Settings settings) {
        boolean wasChecked = checked;
        checked = false;
        Provision provision = services.lifecycle().provision(conversation, settings);
        if (provision instanceof Provision.Running running) {
            running.notices().forEach(notices);
            try {
                // Since this session was made, the conversation may have become a fork, or been purged as one.
                GuestLayout now = services.backend().layout(conversation.placement());
                if (!now.equals(layout)) {
                    layout = now;
                    guest = newGuest();
                }
                if (running.restarted() || !wasChecked || !runner.connected()) {
                    runner.reset();
                    credentials.reset();
                }
                running.shells().ifPresent(runner::takeOver);
                // The helper starts while the first shell does.
                network.onRunning(settings, running.restarted());
                runner.warm();
                checked = true;
            } catch (RuntimeException | Error e) {
                running.lease().close();
                if (e instanceof MikanException known && known.kind() == Kind.UNAVAILABLE && hasOwnSystem()) {
                    throw ManagedLifecycle.withWayOut(known);
                }
                throw e;
            }
        }
        return provision;
    }

    /** Makes the next {@link #attach} ask the engine, open new shells and check the credentials. */
    void distrust() {
        checked = false;
    }

    /** The snapshot, or a newer one if OAuth tokens in it were about to end. */
    VaultSnapshot withFreshTokens(VaultSnapshot snapshot) {
        return services.can(Capability.VAULT_ENV) && renewal.renewDue(snapshot) ? vault.snapshot() : snapshot;
    }

    /** For what runs long, and reaches bound tokens through the gateway. It does not wait. */
    void renewTokensInBackground() {
        if (network.isConnected() && renewing.compareAndSet(false, true)) {
            Thread.startVirtualThread(() -> {
                try {
                    renewal.renewDue();
                } catch (MikanException e) {
                    // The vault cannot be read, which the next command reports.
                } finally {
                    renewing.set(false);
                }
            });
        }
    }

    /** Brings the file credentials up to date, and returns the variables for a command. */
    Map<String, String> deliverCredentials(VaultSnapshot snapshot, Settings settings, GuestCommands guest) {
        return credentials.prepare(snapshot, settings.projectFiles(), guest, notices);
    }

    void clearAbandonedUploads(GuestCommands scripts) {
        new Uploads(scripts, services.store().state(), conversation.key()).clearAbandoned();
    }

    /** Ends a use. The idle time counts from here. */
    void detach(Attachment attachment) {
        try (Held lock = attachment.lock()) {
            conversation.touch(services.clock().instant());
            // Also now, so that a write which raced with the host's is reported with its own command.
            syncMemoryFile();
        } catch (MikanException e) {
            // The command has run, and its result must not be lost over this.
            services.events().warn(e);
        }
    }

    private void syncMemoryFile() {
        if (!conversation.id().isTemporary()) {
            services.mountedWorkspace().ifPresent(workspace -> workspace.syncMemory(notices));
        }
    }

    /** Keeps the session from being evicted until {@link #release}. Fails if it has been. */
    boolean tryRetain() {
        return users.getAndUpdate(count -> count == RETIRED ? count : count + 1) != RETIRED;
    }

    /** A guess at whether a new lease will have to wait, for a turn or for the sandbox. */
    boolean mayWait() {
        return !checked || turns.availablePermits() == 0 || !runner.connected();
    }

    /** The caller has retained the session. */
    void awaitTurn() {
        turns.acquireUninterruptibly();
    }

    /** Undoes {@link #tryRetain}, and gives back the turn if it was had. */
    void release(boolean turn) {
        lastUse = services.clock().instant();
        if (turn) {
            turns.release();
        }
        users.decrementAndGet();
    }

    /** Succeeds if nobody uses the session, and then nobody can. */
    boolean tryRetire() {
        return users.compareAndSet(0, RETIRED);
    }

    /** Closes its shells. The caller ends its {@link #network}, at once or by a hand-over. */
    void close() {
        runner.close();
    }

    SessionNetwork network() {
        return network;
    }

    /** A running job, or use by another process, counts too. */
    boolean wasUsedAfter(Instant limit) {
        return lastUse.isAfter(limit)
                || conversation.lastUse().filter(limit::isBefore).isPresent();
    }

    /** The template of its last use. Asking reads no file. */
    Optional<String> lastTemplate() {
        return lastTemplate;
    }

    Conversation conversation() {
        return conversation;
    }

    Runner runner() {
        return runner;
    }

    /** Whether a restore or {@code mikan rm} can put right what a command broke. */
    boolean hasOwnSystem() {
        return services.can(Capability.LIFECYCLE);
    }

    Guest guest() {
        return guest;
    }

    GuestEnvironment environment() {
        return services.environment();
    }

    GuestLayout layout() {
        return layout;
    }

    StoredVault vault() {
        return vault;
    }
}
