package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.shell.CommandState.Mark;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * One connection to a guest's {@code sh} that runs supervisor.sh or the helper in its place, and serves one command at a time.
 *
 * <p>{@link #connect} sends the script and waits until the guest is ready. After each command, {@link #recycle}
 * replaces the {@link CommandState} and asks the guest to prepare for the next; the owner is told when it has. A shell
 * is never repaired: after a broken connection, an unexpected mark or an unanswered question, it is closed for good.
 *
 * <p>Writes take a lock, and each names the command that it is for. A write for an earlier command is dropped, so
 * that a late block of input or a late request to stop cannot reach the next command.
 *
 * <p>A script's prefix sets its directory and variables, and the guest reads it a byte at a time. When two commands in
 * a row have the same prefix, the guest is told to cache it, and later commands leave it out.
 */
final class Shell implements ShellConnector.Receiver {
    private static final String SUPERVISOR = GuestScript.processTree()
            .then(GuestScript.load(Shell.class, "supervisor.sh"))
            .text();
    private static final Duration START_TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_CACHED_PREFIX = 4096;
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(10);

    /** Is told of a shell's changes, on any thread. */
    interface Owner {
        /** It can take a command. */
        void onReady(Shell shell);

        /** It ended without being asked to. */
        void onLost(Shell shell);
    }

    private volatile Owner owner;
    private volatile Watchdog watchdog;
    private final String token = Hex.random(12);
    private final ReentrantLock writeLock = new ReentrantLock();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile ShellConnector.@Nullable Channel channel;
    private volatile CommandState state;

    /** The script prefix that the guest has cached. */
    private volatile String cachedPrefix = "";

    private volatile String lastPrefix = "";
    private volatile boolean prefixRepeated;

    Shell(Owner owner, Watchdog watchdog) {
        this.owner = owner;
        this.watchdog = watchdog;
        this.state = newCommandState();
    }

    /** Opens the shell and waits until it is ready. */
    void connect(ShellConnector connector) {
        CommandState first = state;
        ShellConnector.Channel opened;
        try {
            opened = connector.open(this);
        } catch (IOException e) {
            throw new NotStartedException("Could not open a shell in the sandbox: " + Text.reason(e), e);
        }
        channel = opened;
        if (closed.get()) {
            opened.close();
        }
        send(
                first,
                SUPERVISOR + "mikan_serve " + token + " " + first.nonce() + " " + Command.quote(CommandScript.SUFFIX)
                        + (connector.hasOwnCgroup() ? " cgroup " : " '' ")
                        + Command.quote(connector.helperPath().orElse("")) + "; exit\n");
        if (first.await(first::ready, START_TIMEOUT.toNanos())) {
            return;
        }
        String cause = first.failure().orElse("it did not answer within " + START_TIMEOUT.toSeconds() + " s");
        close();
        if (first.missingTools().isPresent()) {
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "The sandbox lacks these tools: " + first.missingTools().get()
                            + ". Install them there; busybox has them all.");
        }
        throw new NotStartedException(
                "The sandbox's shell did not start: "
                        + (first.startupOutput().isEmpty() ? cause : first.startupOutput())
                        + ". Check that the sandbox runs, has sh, and is within its limits.",
                null);
    }

    /** Gives a shell that is ready to another pool. */
    void moveTo(Owner newOwner, Watchdog newWatchdog) {
        owner = newOwner;
        watchdog = newWatchdog;
    }

    CommandState state() {
        return state;
    }

    /** Whether the guest has cached this prefix. Also notes it as the last one used. */
    boolean hasCachedPrefix(String prefix) {
        prefixRepeated = prefix.equals(lastPrefix);
        lastPrefix = prefix.length() <= MAX_CACHED_PREFIX ? prefix : "";
        return prefix.equals(cachedPrefix);
    }

    /** The number of lines in this text once a newline is added. */
    static int countLines(String text) {
        int count = 1;
        for (int at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
            count++;
        }
        return count;
    }

    /** Sends requests, unless that command is over. A failure ends the shell. */
    void send(CommandState command, String requests) {
        byte[] bytes = requests.getBytes(UTF_8);
        withWriteLock(command, () -> write(bytes));
    }

    /** Sends raw bytes for the command's shell to read, and holds back other requests until the guest has them. */
    void sendBlock(CommandState command, byte[] block) {
        withWriteLock(command, () -> {
            command.clear(Mark.GOT);
            command.clear(Mark.TAKEN);
            write(("block " + block.length + "\n").getBytes(UTF_8));
            write(block);
            command.await(Mark.GOT, Long.MAX_VALUE);
        });
    }

    /** Pings it, unless its channel can tell without. It ends the shell if no answer comes. */
    boolean isAlive() {
        return (requireNonNull(channel).isKnownToWait() && !closed.get()) || ask("ping", Mark.PONG);
    }

    /** Asks a question, and ends the shell if no answer comes. */
    boolean ask(String request, Mark answer) {
        CommandState command = state;
        // Only another write can make this one block, and then the timeout must still apply.
        withWriteLockAsyncIfBusy(command, () -> write((request + "\n").getBytes(UTF_8)));
        boolean answered = watchdog.await(
                command, () -> command.received(answer).isPresent(), ANSWER_TIMEOUT.toNanos(), OptionalInt.empty());
        if (!answered) {
            onClosed("the sandbox stopped answering");
        }
        return answered;
    }

    /** Asks the guest to prepare for the next command. It is ready once no process holds this command's pipes. */
    void recycle() {
        withWriteLockAsyncIfBusy(state, this::requestNextCommand);
    }

    /** Closes the connection. The guest then ends a command that still runs, and leaves background children alone. */
    void close() {
        end("mikan closed the connection to the sandbox");
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        try {
            state.accept(stream, bytes, offset, length);
        } catch (RuntimeException | Error e) {
            // Thrown on the transport's thread, this would leave the command waiting for output that nobody reads.
            onClosed("mikan could not pass on the output: " + Text.line(e.toString()));
        }
    }

    @Override
    public void onClosed(String reason) {
        if (!closed.get()) {
            // Tell the pool first, so that it is no longer connected() when a waiting command sees the failure.
            owner.onLost(this);
            end(reason);
        }
    }

    private void end(String reason) {
        ShellConnector.Channel open = closed.getAndSet(true) ? null : channel;
        state.fail(reason);
        if (open != null) {
            open.close();
        }
    }

    private CommandState newCommandState() {
        return new CommandState(token, () -> owner.onReady(this), this::onClosed);
    }

    private void requestNextCommand() {
        CommandState next = newCommandState();
        state = next;
        String rest = "\n";
        if (prefixRepeated && !lastPrefix.equals(cachedPrefix)) {
            cachedPrefix = lastPrefix;
            rest = " " + countLines(cachedPrefix) + "\n" + cachedPrefix + "\n";
        }
        write(("done\nnext " + next.nonce() + rest).getBytes(UTF_8));
    }

    /** Writes at once if no other write is under way, and otherwise leaves that to another thread. */
    private void withWriteLockAsyncIfBusy(CommandState command, Runnable writes) {
        if (writeLock.tryLock()) {
            try {
                withWriteLock(command, writes);
            } finally {
                writeLock.unlock();
            }
        } else {
            Thread.startVirtualThread(() -> withWriteLock(command, writes));
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void withWriteLock(CommandState command, Runnable writes) {
        writeLock.lock();
        try {
            if (command == state) {
                writes.run();
            }
        } finally {
            writeLock.unlock();
        }
    }

    private void write(byte[] bytes) {
        try {
            if (!closed.get()) {
                requireNonNull(channel).write(bytes, 0, bytes.length);
            }
        } catch (IOException e) {
            onClosed("the connection to the sandbox broke: " + Text.reason(e));
        } catch (RuntimeException | Error e) {
            onClosed("mikan could not write to the sandbox: " + Text.line(e.toString()));
        }
    }
}
