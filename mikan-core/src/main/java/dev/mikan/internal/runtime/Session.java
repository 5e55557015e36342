package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.credentials.CredentialDelivery;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.lifecycle.Tenant;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.state.NamedLocks.Held;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Runner;
import dev.mikan.spi.StopSignal;
import java.io.OutputStream;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

/** This process's connection to one conversation's sandbox. Its methods run on {@link Detached} threads. */
final class Session implements Tenant {
    private static final int COMMANDS_AT_ONCE = 32;
    private static final int ATTEMPTS = 3;
    private static final int MOST_NOTICES = 20;
    private static final int SCRIPT_STDERR_BYTES = 2048;

    private final OpenSandboxes owner;
    private final Conversation conversation;
    private final Runner runner;
    private final GuestLayout layout;
    private final StoredVault vault;
    private final CredentialDelivery credentials;
    private final Semaphore turns = new Semaphore(COMMANDS_AT_ONCE, true);
    private final ReentrantLock reconnecting = new ReentrantLock();
    private final Set<String> notices = new LinkedHashSet<>();

    Session(OpenSandboxes owner, Conversation conversation) {
        Home home = owner.home;
        this.owner = owner;
        this.conversation = conversation;
        this.runner = owner.backend.runner(conversation.placement());
        this.layout = owner.backend.layout(conversation.placement());
        this.vault = home.vaults.byKey(home.mode.commonVault().orElse(conversation.key()));
        this.credentials =
                new CredentialDelivery(home.state, vault, conversation.placement(), layout, owner.capabilities());
    }

    @Override
    public Conversation conversation() {
        return conversation;
    }

    @Override
    public Runner runner() {
        return runner;
    }

    GuestLayout layout() {
        return layout;
    }

    StoredVault vault() {
        return vault;
    }

    @Override
    public boolean runsJobs() {
        return GuestJobs.anyRunning(scripts(Map.of()), layout.dataDirectory());
    }

    @Override
    public void notice(String text) {
        synchronized (notices) {
            if (notices.size() < MOST_NOTICES) {
                notices.add(text);
            }
        }
    }

    List<String> takeNotices() {
        synchronized (notices) {
            var taken = List.copyOf(notices);
            notices.clear();
            return taken;
        }
    }

    @Override
    public void disconnect() {
        runner.reset();
        credentials.reset();
    }

    boolean isBusy() {
        return turns.availablePermits() < COMMANDS_AT_ONCE;
    }

    /**
     * Waits for a turn, has the sandbox running with its credentials in place, and gives {@code work} the variables that
     * commands get. The work is repeated only when it says that nothing was started.
     */
    <T> T use(Function<Map<String, String>, T> work) {
        turns.acquireUninterruptibly();
        try {
            owner.prepareWorkspace();
            for (int attempt = 1; ; attempt++) {
                try (Held lease = lease()) {
                    owner.recordUse();
                    return work.apply(credentials.prepare(owner.home.settings.get(), scripts(Map.of()), this::notice));
                } catch (NotStartedException e) {
                    if (attempt == ATTEMPTS) {
                        throw e;
                    }
                    disconnect();
                    LockSupport.parkNanos(
                            Duration.ofMillis(200L * (attempt - 1)).toNanos());
                }
            }
        } finally {
            turns.release();
        }
    }

    /** Closing it marks the use, so the idle time counts from a command's end. */
    private Held lease() {
        Held lease = owner.lifecycle.map(lifecycle -> lifecycle.lease(this)).orElseGet(this::connect);
        return () -> {
            try (lease) {
                conversation.touch(owner.clock.instant());
            } catch (MikanException e) {
                // The command has run, and its result must not be lost over this.
                owner.home.events.accept(new Event.Warning(String.valueOf(e.getMessage())));
            }
        };
    }

    private Held connect() {
        reconnecting.lock();
        try {
            if (!runner.connected()) {
                disconnect();
                runner.warm();
            }
        } finally {
            reconnecting.unlock();
        }
        return () -> {};
    }

    /** Runs a command in the sandbox, which the caller is using. */
    Outcome invoke(Command command, Map<String, String> baseEnv, Invocation.Sink output, StopSignal stop) {
        Map<String, String> env = baseEnv;
        if (!command.env().isEmpty()) {
            env = new LinkedHashMap<>(baseEnv);
            env.putAll(command.env());
        }
        String start = layout.workingDirectory();
        String cwd = command.cwd()
                .map(path -> path.startsWith("/") ? path : start + "/" + path)
                .orElse(start);
        return runner.run(new Invocation(command.script(), cwd, env, command.stdin(), command.timeout(), output, stop));
    }

    /** Runs one of mikan's own scripts in the sandbox, which the caller is using. */
    GuestCommands.Reply script(Command command, Map<String, String> env, OutputStream stdout, StopSignal stop) {
        var stderr = new HeadAndTail(SCRIPT_STDERR_BYTES);
        var pump = new OutputPump((stream, bytes) -> stdout.write(bytes), stop);
        Outcome outcome = invoke(
                command,
                env,
                (stream, bytes, offset, length) -> {
                    if (stream == Output.STDOUT) {
                        pump.accept(stream, bytes, offset, length);
                    } else {
                        stderr.add(bytes, offset, length);
                    }
                },
                stop);
        return new GuestCommands.Reply(
                pump.finish() ? outcome : new Outcome.Cancelled(), Text.line(new String(stderr.bytes(), UTF_8)));
    }

    GuestCommands scripts(Map<String, String> env) {
        return (command, stdout) -> script(command, env, stdout, new StopSignal());
    }
}
