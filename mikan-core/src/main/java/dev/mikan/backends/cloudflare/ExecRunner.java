package dev.mikan.backends.cloudflare;

import dev.mikan.Outcome;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Runner;
import java.io.IOException;

/** Runs commands over a bridge that has only {@code POST /exec}. It holds nothing open. */
final class ExecRunner implements Runner {
    private final Bridge bridge;
    private final RemoteSandbox sandbox;
    /** The container's life that was last seen, or empty. Each command checks it, so no call is needed to trust it. */
    private volatile String life = "";

    ExecRunner(Bridge bridge, RemoteSandbox sandbox) {
        this.bridge = bridge;
        this.sandbox = sandbox;
    }

    @Override
    public Outcome run(Invocation invocation) {
        String known = life;
        return new ExecRun(new ExecCalls(bridge, sandbox), invocation, known.isEmpty() ? wake() : known).run();
    }

    @Override
    public void warm() {
        life = wake();
    }

    private String wake() {
        try {
            return new ExecCalls(bridge, sandbox).wake();
        } catch (IOException e) {
            throw new NotStartedException(
                    "Could not start the sandbox " + sandbox.name() + ": " + Text.reason(e)
                            + ". Check the Worker's log.",
                    e);
        }
    }

    @Override
    public boolean connected() {
        return !life.isEmpty();
    }

    @Override
    public void reset() {
        life = "";
    }

    @Override
    public void close() {}
}
