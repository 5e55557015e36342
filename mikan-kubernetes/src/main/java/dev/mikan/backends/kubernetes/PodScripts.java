package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Runner;
import dev.mikan.spi.StopSignal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** Runs mikan's own short scripts in one pod, on shells that it opens when they are first needed. */
final class PodScripts implements AutoCloseable {
    private static final int OUTPUT_BYTES = 4096;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private record Reply(int code, String stdout, String stderr) {}

    private final Runner runner;
    private final String pod;

    PodScripts(Cluster cluster, String pod) {
        this.runner = new ShellPool(new PodShells(cluster, () -> pod));
        this.pod = pod;
    }

    String pod() {
        return pod;
    }

    /** The script's output, if it succeeds. */
    Optional<String> ask(String script) {
        Reply reply = run(script, Optional.empty());
        return reply.code() == 0 ? Optional.of(reply.stdout()) : Optional.empty();
    }

    /** The output of a script that must succeed. {@code action} follows "Could not". */
    String require(String action, String script) {
        return output(action, run(script, Optional.empty()));
    }

    /** Gives input to a script that must succeed. */
    void feed(String action, String script, byte[] input) {
        output(action, run(script, Optional.of(new ByteArrayInputStream(input))));
    }

    private String output(String action, Reply reply) {
        if (reply.code() != 0) {
            String cause = reply.stderr().isEmpty() ? "status " + reply.code() : Text.line(reply.stderr());
            throw new MikanException(
                    Kind.UNAVAILABLE,
                    "Could not " + action + " in the pod " + pod + ": " + Cluster.sentence(cause)
                            + " Check the image, or stop the sandbox to get a new pod.");
        }
        return reply.stdout();
    }

    private Reply run(String script, Optional<InputStream> stdin) {
        var stdout = new ByteArrayOutputStream();
        var stderr = new ByteArrayOutputStream();
        Invocation.Sink sink = (stream, bytes, offset, length) -> {
            ByteArrayOutputStream kept = stream == Output.STDOUT ? stdout : stderr;
            kept.write(bytes, offset, Math.min(length, OUTPUT_BYTES - kept.size()));
        };
        Outcome outcome =
                runner.run(new Invocation(script, "/", Map.of(), stdin, Optional.of(TIMEOUT), sink, new StopSignal()));
        if (!(outcome instanceof Outcome.Exited exited)) {
            throw new MikanException(Kind.UNAVAILABLE, "The pod " + pod + " stopped answering. Try again.");
        }
        return new Reply(
                exited.code(),
                stdout.toString(UTF_8).strip(),
                stderr.toString(UTF_8).strip());
    }

    @Override
    public void close() {
        runner.close();
    }
}
