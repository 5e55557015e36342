package dev.mikan.app.e2b;

import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.Execution;
import dev.mikan.Output;
import dev.mikan.Signal;
import dev.mikan.TerminalSize;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** An {@link E2bProcess} that is a command. */
final class CommandProcess extends E2bProcess {
    private final Optional<InputPipe> input;
    private final Execution execution;
    private volatile long pid;

    CommandProcess(E2bSandbox owner, ProcessConfig config, boolean hasInput, Optional<Duration> timeout) {
        super(config);
        input = hasInput ? Optional.of(new InputPipe()) : Optional.empty();
        Command command = config.command(owner);
        command = timeout.map(command::withTimeout).orElse(command);
        command = input.map(command::withStdin).orElse(command);
        execution = owner.sandbox()
                .start(command, (stream, bytes) -> publish(stream == Output.STDOUT ? "stdout" : "stderr", bytes));
        Thread.startVirtualThread(this::awaitCompletion);
    }

    private void awaitCompletion() {
        try {
            Completion completion = execution.await();
            finish(completion.outcome(), completion.notices());
        } catch (RuntimeException e) {
            ended.completeExceptionally(e);
        } finally {
            input.ifPresent(InputPipe::abandon);
        }
    }

    /** Waits for its sandbox and its turn. If the request is given up meanwhile, the command is too. */
    void awaitStart(Call call) throws IOException {
        try {
            while (execution.awaitPid(ConnectStream.POLL_INTERVAL).isEmpty()) {
                if (execution.await(Duration.ZERO).isPresent()
                        && execution.awaitPid(Duration.ZERO).isEmpty()) {
                    throw new E2bError(Code.FAILED, "The command ended before it ran. Try again.");
                }
                call.checkWanted();
            }
            pid = execution.awaitPid(Duration.ZERO).orElseThrow();
        } catch (IOException | RuntimeException e) {
            abort();
            throw e;
        }
    }

    @Override
    long pid() {
        return pid;
    }

    @Override
    void write(RequestFields fields) {
        openInput().write(bytes(fields, "stdin"));
    }

    @Override
    void closeInput() {
        openInput().endInput();
    }

    private InputPipe openInput() {
        return input.orElseThrow(
                () -> new E2bError(Code.INVALID, "This command has no stdin. Start it with stdin: true."));
    }

    @Override
    void resize(TerminalSize size) {
        throw new E2bError(Code.INVALID, "This process has no terminal. Start one with pty.create.");
    }

    @Override
    void send(Signal signal) {
        var unused = execution.signal(signal);
    }

    @Override
    void abort() {
        stopHoldingOutput();
        execution.cancel();
    }
}
