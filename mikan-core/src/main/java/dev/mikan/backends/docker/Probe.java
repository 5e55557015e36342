package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Asks a container something with a process of its own, where no shell of a conversation can be used. */
final class Probe implements ShellConnector.Receiver {
    private static final int LONGEST_ANSWER = 8 << 10;

    private final ByteArrayOutputStream answer = new ByteArrayOutputStream();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    private Probe() {}

    /** The start of what a script prints, on both streams. */
    static String run(Engine engine, String container, String script) {
        var probe = new Probe();
        ShellConnector.Channel channel = engine.exec(container, List.of("sh", "-c", script), probe);
        var unused = probe.ended.completeOnTimeout(false, 30, TimeUnit.SECONDS).join();
        channel.close();
        return probe.answer.toString(UTF_8);
    }

    /** Opens a shell as a first command would, and throws what that command would be told. */
    static void checkShell(Engine engine, String id) {
        var shells = new ContainerShells(engine, Optional::empty, () -> Container.inspect(engine, id));
        try (Runner runner = new ShellPool(shells)) {
            runner.warm();
        }
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        answer.write(bytes, offset, Math.min(length, LONGEST_ANSWER - answer.size()));
    }

    @Override
    public void onClosed(String reason) {
        ended.complete(true);
    }
}
