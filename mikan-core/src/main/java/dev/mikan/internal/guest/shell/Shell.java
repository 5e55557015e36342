package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.shell.Round.Mark;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One open shell that runs supervisor.sh. It serves one round after another, until anything about it is in doubt. */
final class Shell implements ShellConnector.Receiver {
    private static final String SUPERVISOR = GuestScript.processTree()
            .then(GuestScript.load(Shell.class, "supervisor.sh"))
            .text();
    private static final Duration START_LIMIT = Duration.ofSeconds(30);
    private static final int LONGEST_KEPT = 4096;
    private static final Duration ANSWER_LIMIT = Duration.ofSeconds(10);

    /** Hears of a shell's changes, on any thread. */
    interface Owner {
        /** It can take a command. */
        void onReady(Shell shell);

        /** It ended without being asked to. */
        void onLost(Shell shell);
    }

    private final Owner owner;
    private final String token = Hex.random(12);
    private final ReentrantLock writing = new ReentrantLock();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile ShellConnector.@Nullable Channel channel;
    private volatile Round round;

    /** The opening of a script that the guest holds, and the last one that was used. */
    private volatile String kept = "";

    private volatile String lastOpening = "";
    private volatile boolean repeated;

    Shell(Owner owner) {
        this.owner = owner;
        this.round = newRound();
    }

    /** Opens the shell and waits until it is ready. */
    void connect(ShellConnector connector) {
        Round first = round;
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
                SUPERVISOR + "mikan_serve " + token + " " + first.nonce() + " " + Command.quote(CommandScript.ENDING)
                        + (connector.hasOwnCgroup() ? " cgroup" : "") + "; exit\n");
        if (first.await(first::ready, START_LIMIT.toNanos())) {
            return;
        }
        String cause = first.fault().orElse("it did not answer within " + START_LIMIT.toSeconds() + " s");
        close();
        if (first.missingTools().isPresent()) {
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "The sandbox lacks these tools: " + first.missingTools().get()
                            + ". Install them there; busybox has them all.");
        }
        throw new NotStartedException(
                "The sandbox's shell did not start: " + (first.noise().isEmpty() ? cause : first.noise())
                        + ". Check that the sandbox runs, has sh, and is within its limits.",
                null);
    }

    Round round() {
        return round;
    }

    /** Whether the guest holds this opening of a script. It is given one that comes twice in a row. */
    boolean keeps(String opening) {
        repeated = opening.equals(lastOpening);
        lastOpening = opening.length() <= LONGEST_KEPT ? opening : "";
        return opening.equals(kept);
    }

    /** The number of lines in this text once a newline is added. */
    static int countLines(String text) {
        int count = 1;
        for (int at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
            count++;
        }
        return count;
    }

    /** Sends requests, unless that round is over. A failure ends the shell. */
    void send(Round during, String requests) {
        byte[] bytes = requests.getBytes(UTF_8);
        whileWriting(during, () -> write(bytes));
    }

    /** Sends raw bytes for the command's shell to read, and holds back other requests until the guest has them. */
    void sendBlock(Round during, byte[] block) {
        whileWriting(during, () -> {
            during.forget(Mark.GOT);
            during.forget(Mark.TAKEN);
            write(("block " + block.length + "\n").getBytes(UTF_8));
            write(block);
            during.await(Mark.GOT, Long.MAX_VALUE);
        });
    }

    /** Asks a question, and ends the shell if no answer comes. */
    boolean ask(String request, Mark answer) {
        Round during = round;
        // Only another write can make this one block, and then the time limit must still hold.
        withoutWaiting(during, () -> write((request + "\n").getBytes(UTF_8)));
        boolean answered = during.await(answer, ANSWER_LIMIT.toNanos());
        if (!answered) {
            onClosed("the sandbox stopped answering");
        }
        return answered;
    }

    /** Ends the round and asks for the next, which is ready once no process holds this one's pipes. */
    void recycle() {
        withoutWaiting(round, this::nextRound);
    }

    /** Lets go of the shell. The guest then ends a command that still runs, and leaves background children alone. */
    void close() {
        end("mikan closed the connection to the sandbox");
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        round.accept(stream, bytes, offset, length);
    }

    @Override
    public void onClosed(String reason) {
        if (!closed.get()) {
            // First, so that whoever hears of the fault finds the pool in doubt already.
            owner.onLost(this);
            end(reason);
        }
    }

    private void end(String reason) {
        ShellConnector.Channel open = closed.getAndSet(true) ? null : channel;
        round.fail(reason);
        if (open != null) {
            open.close();
        }
    }

    private Round newRound() {
        return new Round(token, () -> owner.onReady(this), this::onClosed);
    }

    private void nextRound() {
        Round next = newRound();
        round = next;
        String ending = "\n";
        if (repeated && !lastOpening.equals(kept)) {
            kept = lastOpening;
            ending = " " + countLines(kept) + "\n" + kept + "\n";
        }
        write(("done\nnext " + next.nonce() + ending).getBytes(UTF_8));
    }

    /** Writes at once if no other write is under way, and otherwise leaves that to another thread. */
    private void withoutWaiting(Round during, Runnable writes) {
        if (writing.tryLock()) {
            try {
                whileWriting(during, writes);
            } finally {
                writing.unlock();
            }
        } else {
            Thread.startVirtualThread(() -> whileWriting(during, writes));
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void whileWriting(Round during, Runnable writes) {
        writing.lock();
        try {
            if (during == round) {
                writes.run();
            }
        } finally {
            writing.unlock();
        }
    }

    private void write(byte[] bytes) {
        try {
            if (!closed.get()) {
                requireNonNull(channel).write(bytes, 0, bytes.length);
            }
        } catch (IOException e) {
            onClosed("the connection to the sandbox broke: " + Text.reason(e));
        }
    }
}
