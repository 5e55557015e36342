package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.SecretMask;
import dev.mikan.Terminal;
import dev.mikan.TerminalScreen;
import dev.mikan.TerminalSize;
import dev.mikan.internal.guest.terminals.GuestTerminal;
import dev.mikan.internal.guest.terminals.ScreenRows;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;

/** A {@link Terminal} of a {@link TerminalGroup}. */
final class RunningTerminal implements Terminal {
    private static final int MAX_REMNANTS = 256;

    private final TerminalGroup group;
    private final GuestTerminal guest;
    private final String id;
    private final String command;
    private final Instant started;

    /** The program has the values of that time, whatever has happened to the vault since. */
    private final SecretMask maskAtStart;

    /** Guards {@link #remnants}, and keeps a masked look from coming between a resize and its remnants. */
    private final ReentrantLock resizing = new ReentrantLock();

    private final SequencedSet<ScreenRows.Remnant> remnants = new LinkedHashSet<>();
    private final AtomicBoolean typed = new AtomicBoolean();
    private long outputSeen;

    RunningTerminal(
            TerminalGroup group,
            GuestTerminal guest,
            String id,
            String command,
            Instant started,
            SecretMask maskAtStart) {
        this.group = group;
        this.guest = guest;
        this.id = id;
        this.command = command;
        this.started = started;
        this.maskAtStart = maskAtStart;
    }

    GuestTerminal guest() {
        return guest;
    }

    /** Whether there was input or output since the last call. Only the group's watch calls it. */
    boolean takeActivity() {
        long before = outputSeen;
        outputSeen = guest.outputBytes();
        return typed.getAndSet(false) || outputSeen != before;
    }

    @Override
    public String id() {
        return id;
    }

    @Override
    public long pid() {
        return guest.pid();
    }

    @Override
    public String command() {
        return command;
    }

    @Override
    public Instant started() {
        return started;
    }

    @Override
    public TerminalSize size() {
        return guest.size();
    }

    @Override
    public void write(byte[] bytes) {
        typed.set(true);
        guest.write(bytes);
    }

    @Override
    public void write(String text) {
        write(text.getBytes(UTF_8));
    }

    @Override
    public void press(List<String> keys) {
        typed.set(true);
        guest.press(keys);
    }

    @Override
    public void resize(TerminalSize size) {
        List<SecretMask> masks = masksIfReadable();
        resizing.lock();
        try {
            for (ScreenRows before : guest.resize(size)) {
                before.remnants(masks).forEach(remnants::addLast);
            }
            while (remnants.size() > MAX_REMNANTS) {
                remnants.removeFirst();
            }
        } finally {
            resizing.unlock();
        }
    }

    private List<SecretMask> masks() {
        return List.of(maskAtStart, Detached.call(group::mask));
    }

    /** A damaged vault must not keep a window from being resized. */
    private List<SecretMask> masksIfReadable() {
        try {
            return masks();
        } catch (MikanException e) {
            return List.of(maskAtStart);
        }
    }

    @Override
    public TerminalScreen screen() {
        return guest.rows().plain();
    }

    @Override
    public TerminalScreen maskedScreen() {
        resizing.lock();
        try {
            return guest.rows().masked(masks(), List.copyOf(remnants));
        } finally {
            resizing.unlock();
        }
    }

    @Override
    public long outputBytes() {
        return guest.outputBytes();
    }

    @Override
    public long awaitOutput(long offset, Duration limit) {
        return guest.awaitOutput(offset, limit);
    }

    @Override
    public Optional<Outcome> outcome() {
        return guest.outcome();
    }

    @Override
    public Optional<Outcome> await(Duration limit) {
        return guest.await(limit);
    }

    @Override
    public Attachment attach() {
        return attachment(guest.attach());
    }

    /** @param output from {@link GuestTerminal#attach} */
    Attachment attachment(InputStream output) {
        Detached.run(group::updateHold);
        return new Attachment() {
            @Override
            public Terminal terminal() {
                return RunningTerminal.this;
            }

            @Override
            public InputStream output() {
                return output;
            }

            @Override
            public void close() {
                try {
                    output.close();
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
                Detached.run(group::updateHold);
            }
        };
    }

    @Override
    public void close() {
        guest.requestEnd(new Outcome.Cancelled());
        guest.awaitEnd();
        Detached.run(() -> group.remove(this));
    }

    @Override
    public String toString() {
        return "Terminal[" + id + "]";
    }
}
