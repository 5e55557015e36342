package dev.mikan.backends.docker.engine;

import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;

/** The connection to a process in a container, with the thread that reads it. */
final class ContainerExecChannel implements ShellConnector.Channel {
    private final Transport transport;
    private final EngineSocket connection = new EngineSocket();

    private ContainerExecChannel(Transport transport) {
        this.transport = transport;
    }

    static ContainerExecChannel open(Transport transport, Transport.Request start, ShellConnector.Receiver receiver) {
        var stream = new ContainerExecChannel(transport);
        try {
            var unused = transport.send(stream.connection, start, HttpReply::status);
        } catch (RuntimeException e) {
            stream.close();
            throw e;
        }
        Thread.Builder reader =
                receiver.isInteractive() ? Thread.ofPlatform().daemon().stackSize(256 << 10) : Thread.ofVirtual();
        reader.name("mikan-engine-stream").start(() -> stream.pump(receiver));
        return stream;
    }

    private void pump(ShellConnector.Receiver receiver) {
        String reason = "the container or its shell ended";
        try {
            new StreamDemultiplexer(connection.in(), receiver::onBytes).drain();
        } catch (IOException e) {
            reason = "the connection to the container engine ended (" + Text.reason(e) + ")";
        } catch (RuntimeException e) {
            reason = "mikan could not take the output (" + Text.reason(e) + ")";
        } finally {
            close();
            receiver.onClosed(reason);
        }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        connection.write(bytes, offset, length);
    }

    @Override
    public void close() {
        transport.release(connection);
    }
}
