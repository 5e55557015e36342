package dev.mikan.internal.egress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrustedRootsTest {
    @TempDir
    Path directory;

    @Test
    void aFileAddsToJavasOwnRootsWhateverItsLineEnds() throws Exception {
        List<X509Certificate> own = TrustedRoots.load(Optional.empty());
        String pem = "A note\r\n-----BEGIN CERTIFICATE-----\r\n"
                + Base64.getMimeEncoder().encodeToString(own.getFirst().getEncoded())
                + "\r\n-----END CERTIFICATE-----\r\n";
        Path file = Files.writeString(directory.resolve("roots.pem"), pem);

        assertThat(own).hasSizeGreaterThan(10);
        assertThat(TrustedRoots.load(Optional.of(file))).containsAll(own).hasSize(own.size() + 1);
    }

    @Test
    void aFileWithNoCertificateIsRefusedByName() throws Exception {
        Path file = Files.writeString(directory.resolve("empty.pem"), "");

        assertThatThrownBy(() -> TrustedRoots.load(Optional.of(file)))
                .hasMessageContainingAll("sandbox.egress.caFile", "empty.pem", "no certificate");
    }
}
