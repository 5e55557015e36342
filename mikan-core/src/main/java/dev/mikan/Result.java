package dev.mikan;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;

/** A finished command with its output. Each stream keeps {@link #MAX_BYTES}: the head and the tail of a longer one. */
public final class Result {
    /** The most bytes that are kept of each stream. */
    public static final int MAX_BYTES = 16 << 20;

    private final Completion completion;
    private final byte[] stdout;
    private final byte[] stderr;
    private final boolean truncated;

    /** Takes ownership of the arrays. */
    public Result(Completion completion, byte[] stdout, byte[] stderr, boolean truncated) {
        this.completion = completion;
        this.stdout = stdout;
        this.stderr = stderr;
        this.truncated = truncated;
    }

    public Outcome outcome() {
        return completion.outcome();
    }

    /** The status, if the command ended by itself. */
    public OptionalInt exitCode() {
        return completion.exitCode();
    }

    /** Whether the command exited with status 0. */
    public boolean succeeded() {
        return outcome().equals(new Outcome.Exited(0));
    }

    /** Stdout as UTF-8, with U+FFFD for bytes that are not. */
    public String stdout() {
        return new String(stdout, UTF_8);
    }

    /** Stderr as UTF-8, with U+FFFD for bytes that are not. */
    public String stderr() {
        return new String(stderr, UTF_8);
    }

    /** A copy of stdout, exactly as it was written. */
    public byte[] stdoutBytes() {
        return stdout.clone();
    }

    /** A copy of stderr, exactly as it was written. */
    public byte[] stderrBytes() {
        return stderr.clone();
    }

    /** Whether the middle of either stream was left out. */
    public boolean truncated() {
        return truncated;
    }

    /** How long it ran, without the wait for its sandbox or its turn. */
    public Duration duration() {
        return completion.duration();
    }

    /** What the user should know beside the output, such as that the sandbox was replaced. */
    public List<String> notices() {
        return completion.notices();
    }

    /** Leaves the output out, because it may hold secrets. */
    @Override
    public String toString() {
        return "Result[" + outcome() + ", " + stdout.length + " bytes of stdout, " + stderr.length + " of stderr]";
    }
}
