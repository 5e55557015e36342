package dev.mikan.gateway.http;

import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/**
 * Builds certificates. This is the only class that loads Bouncy Castle, which is slow to load.
 *
 * <p>Each has a key usage and both key identifiers, since strict clients such as Python 3.13 refuse one without. Each is
 * valid from the day before, for a sandbox whose clock is behind.
 */
final class Certificates {
    static final Duration LEAF_LIFETIME = Duration.ofDays(30);

    private static final Duration ROOT_LIFETIME = Duration.ofDays(30 * 365);
    private static final Duration BACKDATED = Duration.ofDays(1);
    private static final int MAX_COMMON_NAME_CHARS = 64;

    private Certificates() {}

    static X509Certificate root(KeyPair keys, Instant now) throws GeneralSecurityException {
        // Clients find a root by its name, so no two installations may share one.
        var name = new X500Principal("CN=mikan gateway " + Hex.random(6) + ", O=mikan");
        try {
            return sign(
                    builder(name, keys.getPublic(), name, keys.getPublic(), now, ROOT_LIFETIME)
                            .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                            .addExtension(
                                    Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign)),
                    keys.getPrivate());
        } catch (IOException | OperatorCreationException e) {
            throw new GeneralSecurityException(e);
        }
    }

    static X509Certificate leaf(String host, PublicKey key, X509Certificate root, PrivateKey rootKey, Instant now)
            throws GeneralSecurityException {
        // Clients match the alternative name, so a name too long for the subject is only there.
        var name = new X500Principal(host.length() <= MAX_COMMON_NAME_CHARS ? "CN=" + host + ", O=mikan" : "O=mikan");
        try {
            return sign(
                    builder(root.getSubjectX500Principal(), root.getPublicKey(), name, key, now, LEAF_LIFETIME)
                            .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
                            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
                            .addExtension(
                                    Extension.extendedKeyUsage,
                                    false,
                                    new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth))
                            .addExtension(
                                    Extension.subjectAlternativeName,
                                    false,
                                    new GeneralNames(new GeneralName(GeneralName.dNSName, host))),
                    rootKey);
        } catch (IOException | OperatorCreationException e) {
            throw new GeneralSecurityException(e);
        }
    }

    @SuppressWarnings("JavaUtilDate") // Bouncy Castle takes no Instant.
    private static X509v3CertificateBuilder builder(
            X500Principal issuer,
            PublicKey issuerKey,
            X500Principal subject,
            PublicKey key,
            Instant now,
            Duration lifetime)
            throws GeneralSecurityException, IOException {
        var identifiers = new JcaX509ExtensionUtils();
        return new JcaX509v3CertificateBuilder(
                        issuer,
                        new BigInteger(Hex.random(16), 16),
                        Date.from(now.minus(BACKDATED)),
                        Date.from(now.plus(lifetime)),
                        subject,
                        key)
                .addExtension(Extension.subjectKeyIdentifier, false, identifiers.createSubjectKeyIdentifier(key))
                .addExtension(
                        Extension.authorityKeyIdentifier, false, identifiers.createAuthorityKeyIdentifier(issuerKey));
    }

    private static X509Certificate sign(X509v3CertificateBuilder builder, PrivateKey key)
            throws GeneralSecurityException, OperatorCreationException {
        return new JcaX509CertificateConverter()
                .getCertificate(builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)));
    }
}
