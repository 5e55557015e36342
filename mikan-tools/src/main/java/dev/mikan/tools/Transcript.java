package dev.mikan.tools;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Result;
import dev.mikan.internal.store.state.Spool;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Collects a command's output for a model: cleans and masks it, and cuts long output to its head and tail. When it cuts,
 * it saves all of the cleaned output to a file in the sandbox.
 */
final class Transcript implements AutoCloseable {
    /** Keeps an endless command from filling the host's disk. */
    private static final long MAX_SAVED_BYTES = 1L << 30;

    private static final int PROGRESS_BYTES = 400;

    private final ToolCall call;
    private final Spool spool;
    private final OutputCleaner cleaner;

    /** The last value of {@link #latest}. Once it is set, other threads leave the spool alone. */
    private @Nullable String last;

    Transcript(ToolCall call) {
        this.call = call;
        this.spool = Spool.forOutput(call.sandbox().config().stateDirectory(), MAX_SAVED_BYTES);
        this.cleaner = new OutputCleaner(call.mask(), piece -> spool.write(piece, 0, piece.length));
    }

    synchronized void write(byte[] bytes) throws IOException {
        cleaner.write(bytes);
    }

    /** Says that the output has ended. */
    synchronized void finish() {
        try {
            cleaner.close();
            last = latest();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The end of the output so far. Any thread may ask. */
    synchronized String latest() {
        if (last != null) {
            return last;
        }
        try {
            int bytes = UndeliveredReplies.MAX_OUTPUT_BYTES;
            // First, since it may pass more on to the spool.
            String held = OutputText.decode(cleaner.held());
            return Excerpt.tail(end(bytes) + held, bytes, Excerpt.MAX_LINES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The latest line. Any thread may ask. */
    String lastLine() {
        return Text.line(Excerpt.tail(latest().stripTrailing(), PROGRESS_BYTES, 1));
    }

    /** The reply's text, once the output has ended. */
    String text() {
        String start = OutputText.decode(spool.bytes(0, Excerpt.MAX_BYTES + 4));
        boolean overwritten = cleaner.overwrites() > 0;
        return Excerpt.fits(start)
                ? OutputText.whole(start, overwritten)
                : OutputText.ends(
                        Excerpt.firstHalf(start),
                        spool.written(),
                        save(),
                        Excerpt.lastHalf(end(Excerpt.MAX_BYTES)),
                        overwritten);
    }

    /** Reads 4 extra bytes, so that a character which the read splits falls outside an excerpt of {@code bytes}. */
    private String end(int bytes) {
        return OutputText.decode(spool.bytes(Math.max(0, spool.size() - bytes - 4), bytes + 4));
    }

    private String save() {
        if (spool.diskNotice().isPresent()) {
            return spool.diskNotice().get() + " To see it all, redirect the output to a file.";
        }
        String path = "/tmp/mikan-output-" + Hex.random(6) + ".log";
        String reason;
        try {
            // A command rather than a file write, because /tmp may be shared with other users.
            Result saved = call.sandbox()
                    .run(Command.of("umask 077; set -C; cat >" + path)
                            .withStdin(spool.from(0))
                            .withTimeout(Duration.ofMinutes(10)));
            if (saved.succeeded()) {
                return (spool.truncated() ? "Its first and last 512 MiB are in " : "All of it is in ") + path
                        + " (use read, or grep it with bash).";
            }
            reason = saved.stderr().isBlank() ? saved.outcome().label() : saved.stderr();
        } catch (MikanException e) {
            reason = String.valueOf(e.getMessage());
        }
        return "It could not be saved (" + Text.line(call.mask().apply(reason))
                + "). To see it all, redirect the output to a file.";
    }

    @Override
    public synchronized void close() {
        last = last == null ? "" : last;
        spool.close();
    }
}
