package dev.mikan.backends.ssh;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.sshd.agent.common.AbstractAgentProxy;
import org.apache.sshd.common.util.buffer.Buffer;
import org.apache.sshd.common.util.buffer.ByteArrayBuffer;
import org.apache.sshd.common.util.io.IoUtils;

/** The user's ssh-agent, over the JDK's unix sockets. MINA's own client needs a native library. */
final class SshAgentClient extends AbstractAgentProxy {
    private static final int MAX_REPLY_BYTES = 256 * 1024;

    private final Path socket;
    private final Duration timeout;

    SshAgentClient(Path socket, Duration timeout) {
        super(null);
        this.socket = socket;
        this.timeout = timeout;
    }

    @Override
    protected Buffer request(Buffer request) throws IOException {
        try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            // A unix socket has no read timeout.
            CompletableFuture.delayedExecutor(timeout.toMillis(), TimeUnit.MILLISECONDS)
                    .execute(() -> IoUtils.closeQuietly(channel));
            Channels.newOutputStream(channel).write(request.array(), request.rpos(), request.available());
            var in = new DataInputStream(Channels.newInputStream(channel));
            int length = in.readInt();
            if (length < 1 || length > MAX_REPLY_BYTES) {
                throw new IOException("its reply is malformed");
            }
            byte[] reply = new byte[length];
            in.readFully(reply);
            return new ByteArrayBuffer(reply);
        }
    }

    @Override
    public boolean isOpen() {
        return true;
    }
}
