package dev.mikan.backends.cloudflare;

import dev.mikan.Outcome;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Runner;
import java.io.IOException;

/** Runs commands over a bridge that has only {@code POST /exec}. It holds nothing open. */
final class PollingRunner implements Runner {
    private final BridgeClient bridge;
    private final RemoteSandbox sandbox;
    /** The container's last known boot id, or empty. The guest checks it when each command starts. */
    private volatile String bootId = "";

    PollingRunner(BridgeClient bridge, RemoteSandbox sandbox) {
        this.bridge = bridge;
        this.sandbox = sandbox;
    }

    @Override
    public Outcome run(Invocation invocation) {
        String known = bootId;
        return new PolledCommand(new ExecCalls(bridge, sandbox), invocation, known.isEmpty() ? wake() : known).run();
    }

    @Override
    public void warm() {
        bootId = wake();
    }

    private String wake() {
        try {
            return new ExecCalls(bridge, sandbox).wake();
        } catch (IOException e) {
            throw new NotStartedException(
                    "Could not start the sandbox " + sandbox.name() + ": " + Text.clause(e)
                            + ". Check the Worker's log.",
                    e);
        }
    }

    @Override
    public boolean connected() {
        return !bootId.isEmpty();
    }

    @Override
    public void reset() {
        bootId = "";
    }

    @Override
    public void close() {}
}
