package dev.mikan.internal.egress;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** The roots that the gateway and the sandboxes trust: those of this JVM, and those of {@code sandbox.egress.caFile}. */
public final class TrustedRoots {
    private TrustedRoots() {}

    public static List<X509Certificate> load(Optional<Path> caFile) {
        var roots = new ArrayList<X509Certificate>();
        try {
            var factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            factory.init((KeyStore) null);
            roots.addAll(List.of(((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers()));
        } catch (GeneralSecurityException e) {
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "Java's trust store cannot be read: " + Text.clause(e) + ". Check javax.net.ssl.trustStore.",
                    e);
        }
        caFile.map(TrustedRoots::read).ifPresent(roots::addAll);
        return roots;
    }

    private static List<X509Certificate> read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            List<X509Certificate> found = CertificateFactory.getInstance("X.509").generateCertificates(in).stream()
                    .map(X509Certificate.class::cast)
                    .toList();
            if (found.isEmpty()) {
                throw new CertificateException("it holds no certificate");
            }
            return found;
        } catch (IOException | CertificateException e) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "sandbox.egress.caFile, " + Text.line(file.toString()) + ", cannot be used: " + Text.clause(e)
                            + ". Name a readable file of PEM certificates.",
                    e);
        }
    }
}
