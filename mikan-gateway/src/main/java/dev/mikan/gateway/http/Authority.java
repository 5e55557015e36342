package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SignatureException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;

/**
 * The private certificate authority that filtered sandboxes trust. Its key and its certificate are two PEM blocks in
 * one file, so that neither is ever there without the other. Reading the file needs only the JDK.
 */
public final class Authority {
    private static final String KEY = "PRIVATE KEY";
    private static final String CERTIFICATE = "CERTIFICATE";

    private final Path file;
    private final PrivateKey key;
    private final X509Certificate certificate;

    private Authority(Path file, PrivateKey key, X509Certificate certificate) {
        this.file = file;
        this.key = key;
        this.certificate = certificate;
    }

    /** Reads the file, or makes it if it is missing. Callers that may both make it must hold a lock. */
    public static Authority open(Path file) {
        Optional<byte[]> stored = PrivateFiles.read(file);
        return stored.isPresent() ? parse(file, new String(stored.get(), US_ASCII)) : create(file);
    }

    public X509Certificate certificate() {
        return certificate;
    }

    /** A certificate for one host, which is valid for {@link Certificates#LEAF_LIFETIME} from {@code now}. */
    X509Certificate issue(String host, PublicKey hostKey, Instant now) throws GeneralSecurityException {
        X509Certificate leaf = Certificates.leaf(host, hostKey, certificate, key, now);
        try {
            // Damage that leaves both blocks readable shows only here. A check in open would slow every start.
            leaf.verify(certificate.getPublicKey());
        } catch (SignatureException e) {
            throw damaged(file);
        }
        return leaf;
    }

    static KeyPair newKeyPair() throws GeneralSecurityException {
        var generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"));
        return generator.generateKeyPair();
    }

    private static Authority create(Path file) {
        try {
            KeyPair keys = newKeyPair();
            X509Certificate certificate = Certificates.root(keys, Instant.now());
            String text = pem(KEY, keys.getPrivate().getEncoded()) + pem(CERTIFICATE, certificate.getEncoded());
            PrivateFiles.write(file, text.getBytes(US_ASCII));
            return new Authority(file, keys.getPrivate(), certificate);
        } catch (GeneralSecurityException e) {
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "The gateway's certificate authority cannot be made: " + Text.clause(e)
                            + ". Use a Java that has the curve P-256.",
                    e);
        }
    }

    private static Authority parse(Path file, String text) {
        try {
            PrivateKey key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(block(KEY, text)));
            var certificate = (X509Certificate) CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(block(CERTIFICATE, text)));
            return new Authority(file, key, certificate);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            // The cause is left out, since it could quote the key.
            throw damaged(file);
        }
    }

    private static MikanException damaged(Path file) {
        return new MikanException(
                MikanException.Kind.STORAGE,
                "The gateway's certificate authority, " + Text.line(file.toString())
                        + ", is damaged. Delete the file and stop the filtered sandboxes; mikan then makes a new one.");
    }

    private static String pem(String label, byte[] content) {
        return "-----BEGIN " + label + "-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content)
                + "\n-----END " + label + "-----\n";
    }

    private static byte[] block(String label, String text) {
        String begin = "-----BEGIN " + label + "-----";
        int start = text.indexOf(begin);
        int end = text.indexOf("-----END " + label + "-----");
        if (start < 0 || end < start + begin.length()) {
            throw new IllegalArgumentException("No " + label);
        }
        return Base64.getMimeDecoder().decode(text.substring(start + begin.length(), end));
    }
}
