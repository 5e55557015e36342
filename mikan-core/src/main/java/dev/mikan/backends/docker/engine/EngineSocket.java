package dev.mikan.backends.docker.engine;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** One socket to the engine. One thread may read while another writes, and any thread may close it. */
final class EngineSocket {
    private static final int HEAD_BUFFER = 512;

    private volatile @Nullable Closeable socket;
    private volatile boolean closed;
    private volatile long lastRead = System.nanoTime();
    private InputStream in = InputStream.nullInputStream();
    private OutputStream out = OutputStream.nullOutputStream();

    /** Connects. {@link #close()} from another thread ends the attempt. */
    void connect(Endpoint endpoint) throws IOException {
        if (endpoint instanceof Endpoint.Tcp tcp) {
            Socket plain = own(new Socket(Proxy.NO_PROXY));
            plain.setTcpNoDelay(true);
            plain.setKeepAlive(true);
            plain.connect(new InetSocketAddress(tcp.host(), tcp.port()));
            Socket top = tcp.certificates().isPresent()
                    ? Tls.secure(plain, tcp, tcp.certificates().get())
                    : plain;
            use(top.getInputStream(), top.getOutputStream());
        } else {
            SocketChannel channel = own(SocketChannel.open(StandardProtocolFamily.UNIX));
            channel.connect(UnixDomainSocketAddress.of(((Endpoint.Unix) endpoint).socket()));
            use(Channels.newInputStream(channel), Channels.newOutputStream(channel));
        }
    }

    private <T extends Closeable> T own(T opened) throws IOException {
        socket = opened;
        if (closed) {
            opened.close();
        }
        return opened;
    }

    private void use(InputStream source, OutputStream sink) {
        out = sink;
        // Reads that are larger than this buffer bypass it, so bulk output is not copied twice.
        in = new BufferedInputStream(
                new BulkInputStream() {
                    @Override
                    public int read(byte[] bytes, int offset, int length) throws IOException {
                        int count = source.read(bytes, offset, length);
                        lastRead = System.nanoTime();
                        return count;
                    }
                },
                HEAD_BUFFER);
    }

    InputStream in() {
        return in;
    }

    void write(byte[] bytes, int offset, int length) throws IOException {
        // A pending interrupt would close the socket.
        boolean interrupted = Thread.interrupted();
        try {
            out.write(bytes, offset, length);
            out.flush();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** The {@link System#nanoTime()} at which the engine last sent something. */
    long lastRead() {
        return lastRead;
    }

    /**
     * Never blocks. With TLS it closes the plain socket, because sending close_notify would wait for a blocked writer.
     */
    void close() {
        closed = true;
        Closeable open = socket;
        try {
            if (open != null) {
                open.close();
            }
        } catch (IOException e) {
            // The descriptor is released all the same.
        }
    }
}
