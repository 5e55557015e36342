package dev.mikan.backends.docker;

import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A shell's channel that also finds the shell's {@link SupervisorProcess}. A look at that process replaces the ping before a
 * command, which would pass through the engine and its shim in both directions.
 */
final class SupervisorChannel implements ShellConnector.Channel {
    /** A shell that serves a single command, as in {@code mikan exec}, is not worth a call to the engine. */
    private static final int LOOK_UP_AT_CHECK = 2;

    private final ShellConnector.Channel shell;
    private final Engine engine;
    private final String containerId;
    private final String execId;
    private final AtomicLong checks = new AtomicLong();
    private volatile Optional<SupervisorProcess> process = Optional.empty();

    SupervisorChannel(ShellConnector.Channel shell, Engine engine, String containerId, String execId) {
        this.shell = shell;
        this.engine = engine;
        this.containerId = containerId;
        this.execId = execId;
    }

    @Override
    public boolean isKnownToWait() {
        if (checks.incrementAndGet() == LOOK_UP_AT_CHECK) {
            // A virtual thread would keep its carrier while it reads /proc.
            Thread.ofPlatform().daemon().name("mikan-process-lookup").start(this::lookUp);
        }
        return process.filter(SupervisorProcess::isWaiting).isPresent();
    }

    private void lookUp() {
        try {
            process = SupervisorProcess.find(
                    engine.get("/exec/" + execId + "/json").number("Pid"), containerId);
        } catch (EngineException e) {
            // The shell goes on being pinged.
        }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        shell.write(bytes, offset, length);
    }

    @Override
    public void close() {
        shell.close();
    }
}
