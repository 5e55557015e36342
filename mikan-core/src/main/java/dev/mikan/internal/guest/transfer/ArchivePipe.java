package dev.mikan.internal.guest.transfer;

import dev.mikan.MikanException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channel;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOConsumer;
import org.apache.commons.io.function.IORunnable;
import org.jspecify.annotations.Nullable;

/**
 * Connects a command in the guest to a task on the host, which packs or unpacks on a thread of its own. A failure on
 * one side closes the pipe and so fails the other side too; the failure that is thrown is the original one.
 */
final class ArchivePipe {
    private static final int BUFFER_BYTES = 64 << 10;

    private ArchivePipe() {}

    static void toGuest(IOConsumer<OutputStream> task, Consumer<InputStream> command) throws IOException {
        Pipe pipe = Pipe.open();
        run(
                pipe.sink(),
                () -> task.accept(new BufferedOutputStream(Channels.newOutputStream(pipe.sink()), BUFFER_BYTES)),
                pipe.source(),
                () -> command.accept(Channels.newInputStream(pipe.source())));
    }

    static void fromGuest(IOConsumer<InputStream> task, Consumer<OutputStream> command) throws IOException {
        Pipe pipe = Pipe.open();
        run(
                pipe.source(),
                () -> task.accept(new BufferedInputStream(Channels.newInputStream(pipe.source()), BUFFER_BYTES)),
                pipe.sink(),
                () -> command.accept(Channels.newOutputStream(pipe.sink())));
    }

    /** @param secondary whether the task only failed because the command had already closed the pipe */
    private record Failure(Throwable cause, boolean secondary) {}

    private static void run(Channel taskEnd, IORunnable task, Channel commandEnd, Runnable command) throws IOException {
        var result = new CompletableFuture<@Nullable Failure>();
        Thread.startVirtualThread(() -> {
            try {
                task.run();
                taskEnd.close();
                result.complete(null);
            } catch (Throwable e) {
                result.complete(new Failure(e, e instanceof IOException && !commandEnd.isOpen()));
                // The command's end first, so that it sees an error and never a normal end of its input.
                IOUtils.closeQuietly(commandEnd, taskEnd);
            }
        });
        try (commandEnd) {
            command.run();
        } catch (MikanException e) {
            Failure failure = result.join();
            if (failure == null || failure.secondary()) {
                throw e;
            }
        }
        Failure failure = result.join();
        if (failure != null) {
            switch (failure.cause()) {
                case IOException e -> throw e;
                case RuntimeException e -> throw e;
                default -> throw new IOException(failure.cause());
            }
        }
    }
}
