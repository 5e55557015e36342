package dev.mikan.backends.ssh;

import dev.mikan.Output;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.sshd.client.channel.ChannelExec;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.common.channel.ChannelListener;
import org.apache.sshd.common.session.ConnectionService;

/**
 * One {@code sh} on one SSH channel.
 *
 * <p>MINA reads a whole connection on one thread, which must never wait for a slow reader. So that thread only queues
 * output, and the window is widened by what the receiver has taken: the queue holds one window at most, and then sshd
 * stops reading this shell.
 */
final class SshShellChannel implements ShellConnector.Channel {
    /** sshd keeps a channel open while a dead shell's children live, so wait only this long for remaining output. */
    private static final long DRAIN_MILLIS = 250;

    private final ShellConnector.Receiver receiver;
    private final BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
    private final Exec channel = new Exec();

    private sealed interface Arrival {}

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Bytes(Output stream, byte[] bytes) implements Arrival {}

    private record End(String reason) implements Arrival {}

    private SshShellChannel(ShellConnector.Receiver receiver) {
        this.receiver = receiver;
    }

    /** {@code whenGone} runs once the channel is closed, and not at all if this throws. */
    static SshShellChannel open(
            ClientSession session, ShellConnector.Receiver receiver, Duration timeout, Runnable whenGone)
            throws IOException {
        var shell = new SshShellChannel(receiver);
        Exec channel = shell.channel;
        session.getService(ConnectionService.class).registerChannel(channel);
        try {
            channel.open().verify(timeout);
        } catch (IOException | RuntimeException e) {
            channel.close(true);
            throw e;
        }
        channel.addCloseFutureListener(closed -> {
            whenGone.run();
            shell.arrivals.add(new End(session.isOpen() ? "the shell in the VM ended" : "the SSH connection was lost"));
        });
        Thread.ofVirtual().name("mikan-ssh-shell").start(shell::deliver);
        return shell;
    }

    private void deliver() {
        String reason = "the SSH connection was lost";
        try {
            while (true) {
                switch (arrivals.take()) {
                    case Bytes next -> {
                        receiver.onBytes(next.stream(), next.bytes(), 0, next.bytes().length);
                        if (channel.isOpen()) {
                            channel.getLocalWindow().release(next.bytes().length);
                        }
                    }
                    case End end -> {
                        reason = end.reason();
                        return;
                    }
                }
            }
        } catch (IOException | InterruptedException e) {
            reason += ": " + Text.reason(e);
        } finally {
            receiver.onClosed(reason);
            close();
        }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        OutputStream stdin = channel.getInvertedIn();
        stdin.write(bytes, offset, length);
        stdin.flush();
    }

    @Override
    public void close() {
        Thread.startVirtualThread(() -> channel.close(false));
    }

    private final class Exec extends ChannelExec {
        Exec() {
            super("exec sh", null, Map.of());
            setOut(OutputStream.nullOutputStream());
            setErr(OutputStream.nullOutputStream());
            addChannelListener(new ChannelListener() {
                @Override
                public void channelStateChanged(org.apache.sshd.common.channel.Channel changed, String hint) {
                    if (hint.startsWith("exit-")) {
                        CompletableFuture.delayedExecutor(DRAIN_MILLIS, TimeUnit.MILLISECONDS)
                                .execute(() -> arrivals.add(new End("the shell in the VM ended")));
                    }
                }
            });
        }

        @Override
        protected void doWriteData(byte[] data, int offset, long length) {
            queue(Output.STDOUT, data, offset, length);
        }

        @Override
        protected void doWriteExtendedData(byte[] data, int offset, long length) {
            queue(Output.STDERR, data, offset, length);
        }

        private void queue(Output stream, byte[] data, int offset, long length) {
            if (length > 0 && isOpen()) {
                arrivals.add(new Bytes(stream, Arrays.copyOfRange(data, offset, offset + (int) length)));
            }
        }
    }
}
