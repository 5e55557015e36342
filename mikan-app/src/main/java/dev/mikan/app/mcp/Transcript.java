package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Result;
import dev.mikan.SecretMask;
import dev.mikan.app.wire.Spool;
import dev.mikan.app.wire.WholeCharacters;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.ToLongFunction;

/** Output on its way to a model: masked, merged, and cut to its head and tail, with the whole saved in the sandbox. */
final class Transcript implements AutoCloseable {
    /** Keeps an endless command from filling the host's disk. */
    private static final long MAX_SAVED_BYTES = 1L << 30;

    private static final int RECENT_BYTES = 400;

    private final Call call;
    private final Spool spool;
    private volatile String recent = "";

    Transcript(Call call, Path state) {
        this.call = call;
        this.spool = new Spool(state, MAX_SAVED_BYTES);
    }

    /** A way in. Each stream needs its own, so that another's bytes cannot split a secret or a character. */
    OutputStream inlet() {
        return call.mask().wrap(characters());
    }

    /**
     * Takes what a source has so far, and returns the offset at which to go on. That is before what may be the first
     * part of a secret or of a character, which the next read can then see whole.
     */
    long takeSoFar(ToLongFunction<OutputStream> source) {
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
        String text = recent
                + new String(
                        piece,
                        Math.max(0, piece.length - 4 * RECENT_BYTES),
                        Math.min(piece.length, 4 * RECENT_BYTES),
                        UTF_8);
        recent = Excerpt.tail(text, RECENT_BYTES, Integer.MAX_VALUE);
    }

    /** The latest line. Any thread may ask. */
    String lastLine() {
        String text = recent.stripTrailing();
        return Text.line(text.substring(Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1));
    }

    String text() {
        // Each end is read with room to spare, so that the cut never falls on a character broken by the reading.
        int window = Excerpt.MAX_BYTES + 4;
        String start = new String(spool.bytes(0, window), UTF_8);
        if (Excerpt.fits(start)) {
            return start;
        }
        String end = new String(spool.bytes(Math.max(0, spool.size() - window), window), UTF_8);
        String note = "The middle is left out: the output has " + spool.written() + " bytes. " + save();
        return Excerpt.noted(Excerpt.head(start, Excerpt.MAX_BYTES / 2, Excerpt.MAX_LINES / 2), note) + "\n"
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
