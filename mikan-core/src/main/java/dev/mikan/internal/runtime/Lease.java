package dev.mikan.internal.runtime;

import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.SecretMask;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.environment.GuestEnvironment;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.vault.VaultSnapshot;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The right to use a conversation's sandbox, with one view of the settings and the vault. While a lease is open the
 * sandbox is not stopped or replaced, by any process. Commands, file operations and jobs each take one, from {@link
 * Sessions#acquire}. It is for one thread.
 *
 * <p>If the sandbox turns out to be gone before anything was sent, the lease starts it again and retries.
 */
final class Lease implements AutoCloseable {
    private static final int MAX_ATTEMPTS = 3;
    private static final Duration RETRY_PAUSE = Duration.ofMillis(200);

    private final Session session;
    private final Purpose purpose;
    private final StopSignal stop;

    /** Read once the lease lock is held, so that it is never from before a purge. */
    private @Nullable VaultSnapshot vault;

    /** Read only before a wait, so that a secret which is removed meanwhile is still masked. */
    private @Nullable VaultSnapshot vaultBeforeWait;

    private boolean hasTurn;
    private Session.@Nullable Attachment attachment;
    private Map<String, String> variables = Map.of();

    private Lease(Session session, Purpose purpose, StopSignal stop) {
        this.session = session;
        this.purpose = purpose;
        this.stop = stop;
    }

    /** The caller has retained the session, and closing the lease releases it. */
    static Lease open(Session session, Purpose purpose, StopSignal stop) {
        var lease = new Lease(session, purpose, stop);
        try {
            lease.vaultBeforeWait = session.mayWait() ? session.vault().snapshot() : null;
            session.awaitTurn();
            lease.hasTurn = true;
            return lease.whenAttached(() -> lease);
        } catch (RuntimeException | Error e) {
            lease.close();
            throw e;
        }
    }

    /** Runs a user's command, with the vault's variables. The completion's notices are those about its network. */
    Completion run(Command command, Invocation.Sink output) {
        return whenAttached(() -> {
            PreparedCommand prepared = prepare(command);
            Supplier<List<String>> refusals = session.network().watchRefusals(settings());
            long start = System.nanoTime();
            Outcome outcome = session.guest().run(command, prepared, output, stop);
            return new Completion(outcome, Duration.ofNanos(System.nanoTime() - start), refusals.get());
        });
    }

    /** Runs mikan's own scripts, with those of a command's variables that are named. */
    GuestCommands scripts(String... names) {
        return (command, stdout) -> {
            GuestCommands.Reply reply = whenAttached(
                    () -> session.guest().scripts(only(names), stop).run(command, stdout));
            return session.hasOwnSystem() ? reply.withWayOutIfToolIsMissing() : reply;
        };
    }

    /** Gets the network ready for a user's command, and returns the command with its shell and all of its variables. */
    PreparedCommand prepare(Command command) {
        return prepare(command, session.environment());
    }

    /** Like {@link #prepare(Command)}, without the defaults that turn editors, pagers and prompts off. */
    PreparedCommand prepareForTerminal(Command command) {
        return prepare(command, session.environment().attended());
    }

    private PreparedCommand prepare(Command command, GuestEnvironment environment) {
        boolean filtered = session.network().beforeCommand(settings(), requireNonNull(vault), command);
        return environment.prepare(command, variables, filtered);
    }

    /** Starts a filtered network's helper in the background, if none runs. */
    void connectNetwork() {
        session.network().onRunning(settings(), false);
    }

    /** The text with the vault's values masked, for an event. */
    String mask(String text) {
        return mask(text, requireNonNull(vault), vaultBeforeWait);
    }

    /** Like {@link #mask(String)}, for any thread, and with no cost until the text is needed. */
    Supplier<String> maskLater(String text) {
        VaultSnapshot now = requireNonNull(vault);
        VaultSnapshot before = vaultBeforeWait;
        return () -> mask(text, now, before);
    }

    private static String mask(String text, VaultSnapshot now, @Nullable VaultSnapshot before) {
        try {
            return now.mask()
                    .apply(
                            before == null || before.equals(now)
                                    ? text
                                    : before.mask().apply(text));
        } catch (MikanException e) {
            return "(withheld, because the vault could not be read to mask it)";
        }
    }

    SecretMask secretMask() {
        return requireNonNull(vault).mask();
    }

    ShellConnector shells() {
        return Guest.shells(session.runner());
    }

    Settings settings() {
        return requireNonNull(attachment).settings();
    }

    Conversation conversation() {
        return session.conversation();
    }

    GuestLayout layout() {
        return session.layout();
    }

    @Override
    public void close() {
        try {
            detach();
        } finally {
            session.release(hasTurn);
        }
    }

    /** Does work that needs the sandbox running. It is repeated only when it says that nothing was started. */
    <T> T whenAttached(Supplier<T> work) {
        for (int attempt = 1; ; attempt++) {
            try {
                if (attachment == null) {
                    attach();
                }
                return work.get();
            } catch (NotStartedException e) {
                detach();
                session.distrust();
                if (attempt == MAX_ATTEMPTS) {
                    throw e;
                }
                LockSupport.parkNanos(RETRY_PAUSE.toNanos() * (attempt - 1));
            }
        }
    }

    private void attach() {
        Session.Attachment attached = session.attach(purpose, stop);
        attachment = attached;
        vault = session.vault().snapshot();
        if (purpose == Purpose.WORK) {
            vault = session.withFreshTokens(vault);
            // Not ended by a cancel, since other commands wait for the same delivery.
            GuestCommands guest = session.guest().scripts(Map.of(), new StopSignal());
            variables = new TreeMap<>(attached.settings().env());
            Map<String, String> stored = session.deliverCredentials(vault, attached.settings(), guest);
            variables.putAll(session.network().withPlaceholders(stored, attached.settings(), vault));
            if (attached.slow()) {
                session.clearAbandonedUploads(session.guest().scripts(only("HOME"), stop));
            }
        }
    }

    private Map<String, String> only(String... names) {
        var visible = new HashMap<>(variables);
        visible.keySet().retainAll(List.of(names));
        return visible;
    }

    private void detach() {
        if (attachment != null) {
            session.detach(attachment);
            attachment = null;
        }
    }
}
