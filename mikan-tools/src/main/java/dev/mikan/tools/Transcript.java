package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Result;
import dev.mikan.SecretMask;
import dev.mikan.internal.store.state.Spool;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.WholeCharacters;
import java.io.OutputStream;
import java.time.Duration;
import java.util.function.ToLongFunction;

/**
 * Collects a command's output for a model: masks secrets, merges the streams, and cuts long output to its head and
 * tail. When it cuts, it saves the full output to a file in the sandbox.
 */
final class Transcript implements AutoCloseable {
    /** Keeps an endless command from filling the host's disk. */
    private static final long MAX_SAVED_BYTES = 1L << 30;

    private static final int RECENT_BYTES = 400;

    private final ToolCall call;
    private final Spool spool;
    private volatile String recent = "";

    Transcript(ToolCall call) {
        this.call = call;
        this.spool = Spool.forOutput(call.sandbox().config().stateDirectory(), MAX_SAVED_BYTES);
    }

    /** Stdout and stderr each need their own stream, so that one cannot split a secret or a character in the other. */
    OutputStream newStream() {
        return call.mask().wrap(characters());
    }

    /**
     * Appends the output that a running job has so far, and returns the offset for the next read. Trailing bytes that
     * may begin a secret or a character are left for that read, which can then see it whole.
     */
    long appendAvailable(ToLongFunction<OutputStream> source) {
        WholeCharacters characters = characters();
        SecretMask.Masking masking = call.mask().wrap(characters);
        return source.applyAsLong(masking) - masking.held() - characters.held();
    }

    private WholeCharacters characters() {
        return new WholeCharacters(piece -> {
            spool.write(piece, 0, piece.length);
            remember(piece);
        });
    }

    private void remember(byte[] piece) {
        int length = Math.min(piece.length, 4 * RECENT_BYTES);
        String text = recent + new String(piece, piece.length - length, length, UTF_8);
        recent = Excerpt.tail(text, RECENT_BYTES, Integer.MAX_VALUE);
    }

    /** The latest line. Any thread may ask. */
    String lastLine() {
        String text = recent.stripTrailing();
        return Text.line(text.substring(Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1));
    }

    String text() {
        // Read 4 extra bytes at each end, so that a character split by the read falls outside the excerpt.
        int window = Excerpt.MAX_BYTES + 4;
        String start = new String(spool.bytes(0, window), UTF_8);
        if (Excerpt.fits(start)) {
            return start;
        }
        String end = new String(spool.bytes(Math.max(0, spool.size() - window), window), UTF_8);
        String note = "The middle is left out: the output has " + spool.written() + " bytes. "
                + spool.diskNotice().orElseGet(this::save);
        return Excerpt.withNote(Excerpt.head(start, Excerpt.MAX_BYTES / 2, Excerpt.MAX_LINES / 2), note) + "\n"
                + Excerpt.tail(end, Excerpt.MAX_BYTES / 2, Excerpt.MAX_LINES / 2);
    }

    private String save() {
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
    public void close() {
        spool.close();
    }
}
