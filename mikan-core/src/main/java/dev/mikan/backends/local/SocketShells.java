package dev.mikan.backends.local;

import dev.mikan.Output;
import dev.mikan.internal.util.OutputBuffers;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TimeSlice;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** Opens shells through the socket of a launcher; see helper/launcher.c. A shell that waits takes no platform thread. */
final class SocketShells implements ShellConnector {
    private final UnixDomainSocketAddress address;
    private final ReentrantLock connecting = new ReentrantLock();

    SocketShells(Path socket) {
        this.address = UnixDomainSocketAddress.of(socket);
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        var shell = new Shell(new ArrayList<>());
        connecting.lock();
        try {
            for (byte stream = 0; stream < 3; stream++) {
                shell.streams().add(SocketChannel.open(StandardProtocolFamily.UNIX));
                shell.streams().getLast().connect(address);
                shell.streams().getLast().write(ByteBuffer.wrap(new byte[] {stream}));
            }
        } catch (IOException e) {
            shell.release();
            throw e;
        } finally {
            connecting.unlock();
        }
        var open = new AtomicInteger(2);
        for (Output stream : List.of(Output.STDOUT, Output.STDERR)) {
            Thread.Builder reader = receiver.isInteractive() && stream == Output.STDOUT
                    ? Thread.ofPlatform().daemon().stackSize(256 << 10)
                    : Thread.ofVirtual();
            reader.name("mikan-shell").start(() -> {
                read(shell.streams().get(stream == Output.STDOUT ? 1 : 2), stream, receiver);
                if (open.decrementAndGet() == 0) {
                    shell.release();
                    receiver.onClosed("the sandbox's shell ended");
                }
            });
        }
        return shell;
    }

    private static void read(SocketChannel socket, Output stream, Receiver receiver) {
        var buffers = new OutputBuffers();
        var slice = new TimeSlice();
        try {
            for (int count = 0; count >= 0; ) {
                count = readOnce(socket, buffers.next(count >= OutputBuffers.SMALL), stream, receiver, slice);
            }
        } catch (IOException e) {
            // A shell that ends with unread input resets the connection.
        } catch (RuntimeException | Error e) {
            receiver.onClosed("mikan could not read from the sandbox: " + Text.line(e.toString()));
        }
    }

    /** A method of its own, so that no variable holds the large buffer during the next wait. */
    private static int readOnce(SocketChannel socket, byte[] buffer, Output stream, Receiver receiver, TimeSlice slice)
            throws IOException {
        int count = socket.read(ByteBuffer.wrap(buffer));
        if (count > 0) {
            long start = System.nanoTime();
            receiver.onBytes(stream, buffer, 0, count);
            slice.countSince(start);
        }
        return count;
    }

    /** @param streams its stdin, stdout and stderr */
    private record Shell(List<SocketChannel> streams) implements Channel {
        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            for (var rest = ByteBuffer.wrap(bytes, offset, length); rest.hasRemaining(); ) {
                streams.getFirst().write(rest);
            }
        }

        @Override
        public boolean suitsVirtualThreads() {
            return true;
        }

        @Override
        public void close() {
            try {
                streams.getFirst().shutdownOutput();
            } catch (IOException e) {
                // The shell has gone already, which is what closing is for.
            }
        }

        void release() {
            for (SocketChannel stream : streams) {
                try {
                    stream.close();
                } catch (IOException e) {
                    // The descriptor is given back all the same.
                }
            }
        }
    }
}
