package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** TLS from a directory in Docker's layout. The engine's certificate and name are always checked. */
final class Tls {
    private static final char[] NO_PASSWORD = {};

    /** The files as they were last read. Parsing them is slow, and renewed certificates must still be seen. */
    private record Loaded(String digest, List<KeyManager> identity, List<TrustManager> trust) {}

    private static volatile @Nullable Loaded last;

    private Tls() {}

    static Socket secure(Socket plain, Endpoint.Tcp peer, Path directory) throws IOException {
        var socket =
                (SSLSocket) context(directory).getSocketFactory().createSocket(plain, peer.host(), peer.port(), true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        socket.setSSLParameters(parameters);
        socket.startHandshake();
        return socket;
    }

    private static SSLContext context(Path directory) throws IOException {
        byte[] authority = read(directory.resolve("ca.pem"));
        byte[] chain = read(directory.resolve("cert.pem"));
        byte[] key = read(directory.resolve("key.pem"));
        String digest = Hex.sha256(authority) + Hex.sha256(chain) + Hex.sha256(key);
        try {
            Loaded known = last;
            if (known == null || !known.digest().equals(digest)) {
                known = new Loaded(
                        digest,
                        chain.length + key.length == 0 ? List.of() : List.of(identity(chain, key)),
                        authority.length == 0 ? List.of() : List.of(trust(authority)));
                last = known;
            }
            // Use a new context each time, because some TLS proxies refuse a resumed session.
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    known.identity().toArray(KeyManager[]::new),
                    known.trust().isEmpty() ? null : known.trust().toArray(TrustManager[]::new),
                    null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IOException("the TLS files in " + directory + " cannot be used: " + Text.reason(e), e);
        }
    }

    private static byte[] read(Path file) throws IOException {
        return Files.exists(file) ? Files.readAllBytes(file) : new byte[0];
    }

    private static KeyManager[] identity(byte[] chain, byte[] key) throws GeneralSecurityException, IOException {
        // This store type derives no key from the password, which would take a tenth of a second.
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setKeyEntry(
                "client", PemKey.parse(new String(key, US_ASCII)), NO_PASSWORD, certificates(chain, "cert.pem"));
        var factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        factory.init(store, NO_PASSWORD);
        return factory.getKeyManagers();
    }

    private static TrustManager[] trust(byte[] authority) throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate certificate : certificates(authority, "ca.pem")) {
            store.setCertificateEntry("ca" + store.size(), certificate);
        }
        var factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return factory.getTrustManagers();
    }

    private static Certificate[] certificates(byte[] pem, String name) throws GeneralSecurityException {
        if (!new String(pem, US_ASCII).contains("-----BEGIN CERTIFICATE-----")) {
            throw new GeneralSecurityException(name + " is missing or holds no certificate");
        }
        return CertificateFactory.getInstance("X.509")
                .generateCertificates(new ByteArrayInputStream(pem))
                .toArray(Certificate[]::new);
    }
}
