package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Duration;

/** A script that runs while the test goes on. It can wait for the test with {@code read}. Closing it cancels it. */
final class RunningCommand implements AutoCloseable {
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final Pipe input = Pipe.open();
    private final Execution execution;

    RunningCommand(Sandbox sandbox, String script) throws IOException {
        execution = sandbox.start(
                Command.of(GuestTools.ON_PATH + script).withStdin(Channels.newInputStream(input.source())),
                (stream, bytes) -> output.write(bytes));
    }

    /** Stdout and stderr so far. */
    String output() {
        return output.toString(ISO_8859_1);
    }

    void awaitOutput(String text) {
        NetworkFixture.eventually(() ->
                output().contains(text) || execution.await(Duration.ofMillis(1)).isPresent());
        assertThat(output()).contains(text);
    }

    void sendLine() throws IOException {
        input.sink().write(ByteBuffer.wrap(new byte[] {'\n'}));
    }

    /** Waits for it to succeed, and returns its output. */
    String finish() {
        Outcome outcome = execution.await().outcome();
        assertThat(outcome).as(this::output).isEqualTo(new Outcome.Exited(0));
        return output();
    }

    @Override
    public void close() throws IOException {
        execution.cancel();
        execution.await();
        input.sink().close();
        input.source().close();
    }
}
