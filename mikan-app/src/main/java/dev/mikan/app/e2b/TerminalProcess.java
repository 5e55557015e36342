package dev.mikan.app.e2b;

import dev.mikan.Outcome;
import dev.mikan.Signal;
import dev.mikan.Terminal;
import dev.mikan.TerminalSize;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** An {@link E2bProcess} on a terminal. It stays attached for as long as it runs, since a program may connect to it again. */
final class TerminalProcess extends E2bProcess {
    private final Terminal terminal;
    private volatile boolean timedOut;

    TerminalProcess(E2bSandbox owner, ProcessConfig config, TerminalSize size, Optional<Duration> timeout) {
        super(config);
        Terminal.Attachment attachment =
                owner.sandbox().terminals().openAttached(config.terminal(owner).withSize(size));
        terminal = attachment.terminal();
        Thread.startVirtualThread(() -> copyOutput(attachment));
        timeout.ifPresent(limit -> Thread.startVirtualThread(() -> {
            timedOut = terminal.await(limit).isEmpty();
            if (timedOut) {
                terminal.close();
            }
        }));
    }

    private void copyOutput(Terminal.Attachment attachment) {
        try (attachment) {
            byte[] buffer = new byte[16 << 10];
            for (int count; (count = attachment.output().read(buffer)) >= 0; ) {
                publish("pty", Arrays.copyOf(buffer, count));
            }
            finish(timedOut ? new Outcome.TimedOut() : terminal.outcome().orElseGet(Outcome.Cancelled::new), List.of());
        } catch (IOException | RuntimeException e) {
            finish(new Outcome.Lost(Text.reason(e)), List.of());
        } finally {
            terminal.close();
        }
    }

    @Override
    long pid() {
        return terminal.pid();
    }

    @Override
    void write(RequestFields input) {
        terminal.write(bytes(input, "pty"));
    }

    @Override
    void closeInput() {
        throw new E2bError(Code.INVALID, "A terminal's input cannot be closed. Send Ctrl-D instead.");
    }

    @Override
    void resize(TerminalSize size) {
        terminal.resize(size);
    }

    /** envd has only TERM and KILL, and closing sends first the one and then the other. */
    @Override
    void send(Signal signal) {
        abort();
    }

    @Override
    void abort() {
        stopHoldingOutput();
        Thread.startVirtualThread(terminal::close);
    }
}
