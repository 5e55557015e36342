package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Runs short checks in a container, in processes of their own, without a conversation's open shells. */
final class OneShotExec implements ShellConnector.Receiver {
    private static final int MAX_OUTPUT_BYTES = 8 << 10;

    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    private OneShotExec() {}

    /** Runs a script, and returns the start of its stdout and stderr together. */
    static String run(Engine engine, String container, String script) {
        var exec = new OneShotExec();
        ShellConnector.Channel channel = engine.exec(container, List.of("sh", "-c", script), exec);
        var unused = exec.ended.completeOnTimeout(false, 30, TimeUnit.SECONDS).join();
        channel.close();
        return exec.output.toString(UTF_8);
    }

    /** Opens a shell, and throws the error that a first command would get. */
    static void checkShell(Engine engine, String id, BackendContext context) {
        var shells = new ContainerShells(engine, Optional::empty, () -> Container.inspect(engine, id));
        try (Runner runner = context.shellPools().apply(shells)) {
            runner.warm();
        }
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        output.write(bytes, offset, Math.min(length, MAX_OUTPUT_BYTES - output.size()));
    }

    @Override
    public void onClosed(String reason) {
        ended.complete(true);
    }
}
