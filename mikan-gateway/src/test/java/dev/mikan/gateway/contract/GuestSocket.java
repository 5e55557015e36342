package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.Output;
import dev.mikan.Sandbox;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;

/**
 * A connection that a program in the sandbox makes and this JVM drives, through that command's stdin and stdout. It does
 * what no ordinary client can, and keeps a connection open while a test changes something.
 */
final class GuestSocket implements AutoCloseable {
    private static final Pattern LENGTH = Pattern.compile("(?i)\r\ncontent-length: *(\\d+)");

    private final String host;
    private Socket socket;

    GuestSocket(Sandbox sandbox, String host, int port) throws IOException {
        this(sandbox, host, port, UnaryOperator.identity());
    }

    /** {@code rewrite} changes what is sent, below any TLS. */
    GuestSocket(Sandbox sandbox, String host, int port, UnaryOperator<InputStream> rewrite) throws IOException {
        this.host = host;
        socket = new Socket();
        socket.setSoTimeout((int) NetworkFixture.TIMEOUT.toMillis());
        socket.setTcpNoDelay(true);
        socket.connect(forward(sandbox, host, port, rewrite));
    }

    /** A loopback address of this machine. The one connection to it goes on from inside the sandbox. */
    static InetSocketAddress forward(Sandbox sandbox, String host, int port, UnaryOperator<InputStream> rewrite)
            throws IOException {
        var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Thread.ofPlatform().daemon().start(() -> {
            try (listener;
                    Socket near = listener.accept()) {
                near.setTcpNoDelay(true);
                Execution probe = sandbox.start(
                        Command.of("exec tools/bin/probe connect " + host + " " + port)
                                .withStdin(rewrite.apply(near.getInputStream())),
                        (stream, bytes) -> {
                            if (stream == Output.STDOUT) {
                                near.getOutputStream().write(bytes);
                            }
                        });
                probe.await();
                near.shutdownOutput();
            } catch (IOException | RuntimeException e) {
                // The test's end of the connection is closed, which tells it.
            }
        });
        return (InetSocketAddress) listener.getLocalSocketAddress();
    }

    /** Trusts what the sandbox's programs are told to trust. */
    static TrustManagerFactory trustOf(Sandbox sandbox) throws GeneralSecurityException, IOException {
        KeyStore roots = KeyStore.getInstance("JKS");
        roots.load(null, null);
        var bundle =
                new ByteArrayInputStream(sandbox.run("cat \"$SSL_CERT_FILE\"").stdoutBytes());
        for (Certificate root : CertificateFactory.getInstance("X.509").generateCertificates(bundle)) {
            roots.setCertificateEntry("root" + roots.size(), root);
        }
        var trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(roots);
        return trust;
    }

    /** Shakes hands, and returns the server's certificate, which must be valid for the host. */
    Certificate startTls(TrustManagerFactory trust) throws GeneralSecurityException, IOException {
        return startTls(trust, true);
    }

    Certificate startTls(TrustManagerFactory trust, boolean namesHost) throws GeneralSecurityException, IOException {
        var context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        var tls = (SSLSocket) context.getSocketFactory().createSocket(socket, host, 443, true);
        SSLParameters parameters = tls.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        if (!namesHost) {
            parameters.setServerNames(List.of());
        }
        tls.setSSLParameters(parameters);
        socket = tls;
        tls.startHandshake();
        return tls.getSession().getPeerCertificates()[0];
    }

    /** Each character is one byte. */
    void write(String bytes) throws IOException {
        socket.getOutputStream().write(bytes.getBytes(ISO_8859_1));
    }

    String read(int count) throws IOException {
        byte[] bytes = socket.getInputStream().readNBytes(count);
        if (bytes.length < count) {
            throw new EOFException("The connection to " + host + " has ended.");
        }
        return new String(bytes, ISO_8859_1);
    }

    String readThrough(String end) throws IOException {
        var text = new StringBuilder();
        while (text.indexOf(end) < 0) {
            text.append(read(1));
        }
        return text.toString();
    }

    /** Sends a GET, and returns the head of the answer and its body. */
    String get(String host, String path, String... headers) throws IOException {
        var request = new StringBuilder("GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\n");
        for (String header : headers) {
            request.append(header).append("\r\n");
        }
        write(request + "\r\n");
        String head = readThrough("\r\n\r\n");
        Matcher length = LENGTH.matcher(head);
        if (length.find()) {
            return head + read(Integer.parseInt(length.group(1)));
        }
        return head.contains("transfer-encoding: chunked") ? head + readChunks() : head;
    }

    private String readChunks() throws IOException {
        var body = new StringBuilder();
        int size;
        do {
            size = Integer.parseInt(readThrough("\r\n").strip(), 16);
            body.append(read(size));
            readThrough("\r\n");
        } while (size > 0);
        return body.toString();
    }

    /** Like {@link #get}, but the answer is {@code closed} if the other side ends the connection instead. */
    String tryGet(String host, String path, String... headers) throws IOException {
        try {
            return get(host, path, headers);
        } catch (EOFException | SocketException | SSLException e) {
            return "closed";
        }
    }

    /** Waits for the other side's next move, and tells whether that was to end the connection. */
    boolean awaitEnd() throws IOException {
        try {
            return socket.getInputStream().read() < 0;
        } catch (SocketException | SSLException reset) {
            return true;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
