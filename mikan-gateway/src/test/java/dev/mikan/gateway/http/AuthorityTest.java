package dev.mikan.gateway.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuthorityTest {
    private static final String SUBJECT_KEY_IDENTIFIER = "2.5.29.14";
    private static final String AUTHORITY_KEY_IDENTIFIER = "2.5.29.35";
    private static final String KEY_USAGE = "2.5.29.15";

    private Path file;
    private Authority authority;

    @BeforeEach
    void create(@TempDir Path directory) {
        file = directory.resolve("network/authority.pem");
        authority = Authority.open(file);
    }

    @Test
    void isMadeOnceInAFileThatOnlyItsOwnerReads() throws Exception {
        X509Certificate root = authority.certificate();

        assertThat(Authority.open(file).certificate()).isEqualTo(root);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
        assertThat(root.getBasicConstraints()).isZero();
        assertThat(root.getCriticalExtensionOIDs()).contains(KEY_USAGE);
        assertThat(root.getNonCriticalExtensionOIDs()).contains(SUBJECT_KEY_IDENTIFIER);
        assertThat(root.getNotBefore()).isBefore(Instant.now().minus(Duration.ofHours(23)));
        assertThat(root.getNotAfter()).isAfter(Instant.now().plus(Duration.ofDays(20 * 365)));
    }

    @Test
    void isReadWithNeitherNettyNorBouncyCastle() throws Exception {
        URL[] mikanAlone = {
            Authority.class.getProtectionDomain().getCodeSource().getLocation(),
            MikanException.class.getProtectionDomain().getCodeSource().getLocation()
        };
        try (var loader = new URLClassLoader(mikanAlone, ClassLoader.getPlatformClassLoader())) {
            Class<?> type = loader.loadClass(Authority.class.getName());
            Object read = type.getMethod("open", Path.class).invoke(null, file);

            assertThat(type.getMethod("certificate").invoke(read)).isEqualTo(authority.certificate());
        }
    }

    @Test
    void aDamagedFileIsNamedWithTheFixAndIsNotReplaced() throws Exception {
        String whole = Files.readString(file);
        for (String damaged : List.of("", whole.substring(0, whole.length() / 2), whole.replace("\nM", "\nA"))) {
            Files.writeString(file, damaged);

            assertThatThrownBy(() -> Authority.open(file))
                    .isInstanceOf(MikanException.class)
                    .hasMessageContainingAll(file.toString(), "Delete the file")
                    .hasNoCause();
            assertThat(Files.readString(file)).isEqualTo(damaged);
        }
    }

    @Test
    void aKeyThatIsNotTheCertificatesIssuesNothing() throws Exception {
        String other = ProxyFixture.pem(Authority.open(file.resolveSibling("other.pem")));
        Files.writeString(file, other + Files.readString(file));

        assertThatThrownBy(() -> Authority.open(file)
                        .issue("example.com", Authority.newKeyPair().getPublic(), Instant.now()))
                .hasMessageContaining("is damaged");
    }

    @Test
    void issuesCertificatesThatStrictClientsTakeAlsoForLongNames() throws Exception {
        for (String host : List.of("example.com", "a".repeat(63) + "." + "b".repeat(63) + ".example.com")) {
            X509Certificate leaf = authority.issue(host, Authority.newKeyPair().getPublic(), Instant.now());

            leaf.verify(authority.certificate().getPublicKey());
            assertThat(leaf.getSubjectAlternativeNames()).containsExactly(List.of(2, host));
            assertThat(leaf.getSubjectX500Principal().getName()).doesNotContainPattern("CN=[^,]{65}");
            assertThat(leaf.getBasicConstraints()).isNegative();
            assertThat(leaf.getNonCriticalExtensionOIDs()).contains(SUBJECT_KEY_IDENTIFIER, AUTHORITY_KEY_IDENTIFIER);
            assertThat(leaf.getNotBefore()).isBefore(Instant.now().minus(Duration.ofHours(23)));
        }
    }

    @Test
    void aHostsCertificateIsKeptUntilItIsOldOrManyOthersWereUsed() throws Exception {
        var now = new AtomicReference<>(Instant.now());
        var contexts = new TlsContexts(() -> authority, now::get);
        SSLContext first = contexts.forGuest("example.com").get();
        assertThat(contexts.forGuest("example.com").get()).isSameAs(first);

        now.set(now.get().plus(Certificates.LEAF_LIFETIME.dividedBy(2)));
        SSLContext renewed = contexts.forGuest("example.com").get();
        assertThat(renewed).isNotSameAs(first);

        for (int i = 0; i < TlsContexts.MAX_HOSTS; i++) {
            contexts.forGuest(i + ".example.com").get();
        }
        assertThat(contexts.forGuest("example.com").get()).isNotSameAs(renewed);
    }
}
