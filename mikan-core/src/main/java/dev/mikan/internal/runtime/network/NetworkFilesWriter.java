package dev.mikan.internal.runtime.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.egress.TrustedRoots;
import dev.mikan.internal.guest.environment.TrustSettings;
import dev.mikan.internal.guest.relay.HelperBinaries;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.NetworkFiles;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Writes the {@link NetworkFiles}. Making the lists of roots is slow, so a stamp file names what they were made from, and
 * they are made again only when that has changed.
 */
final class NetworkFilesWriter {
    private static final String READABLE = "rw-r--r--";
    private static final String EXECUTABLE = "rwxr-xr-x";

    private final StateDirectory state;
    private final Path directory;
    private final Path authorityFile;
    private final Path stampFile;
    private final Supplier<X509Certificate> authority;

    /** The {@link #versions} at this process's last check. */
    private volatile String checked = "";

    NetworkFilesWriter(StateDirectory state, Path authorityFile, Supplier<X509Certificate> authority) {
        this.state = state;
        this.directory = NetworkFiles.hostDirectory(state.root());
        this.authorityFile = authorityFile;
        this.stampFile = directory.resolveSibling("stamp");
        this.authority = authority;
    }

    void refresh(Optional<Path> caFile) {
        if (versions(caFile).equals(checked)) {
            return;
        }
        state.prepare();
        state.locks().run("network-files", () -> {
            try {
                Files.setPosixFilePermissions(
                        PrivateFiles.createDirectories(directory), PosixFilePermissions.fromString(EXECUTABLE));
                writeFixedFiles();
                if (!Arrays.equals(stamp(caFile), PrivateFiles.read(stampFile).orElse(null))) {
                    writeRoots(caFile);
                    PrivateFiles.write(stampFile, stamp(caFile));
                }
            } catch (IOException e) {
                throw PrivateFiles.failure("write", directory, e);
            }
            checked = versions(caFile);
        });
    }

    /** The size and time of each file that the roots come from, or are written to. */
    private String versions(Optional<Path> caFile) {
        Path javaRoots = Path.of(System.getProperty(
                "javax.net.ssl.trustStore", System.getProperty("java.home") + "/lib/security/cacerts"));
        return Stream.concat(
                        caFile.stream(),
                        Stream.of(
                                javaRoots,
                                authorityFile,
                                directory.resolve(NetworkFiles.BUNDLE),
                                directory.resolve(TrustSettings.JAVA_STORE)))
                .map(Path::toFile)
                .map(file -> file + " " + file.length() + " " + file.lastModified())
                .collect(Collectors.joining("\n"));
    }

    private byte[] stamp(Optional<Path> caFile) {
        return Hex.sha256(versions(caFile)).getBytes(UTF_8);
    }

    private void writeFixedFiles() throws IOException {
        for (String processor : NetworkFiles.PROCESSORS) {
            replace(NetworkFiles.helper(processor), HelperBinaries.read(processor), EXECUTABLE);
        }
        for (var file : TrustSettings.FILES.entrySet()) {
            replace(file.getKey(), file.getValue().getBytes(UTF_8), READABLE);
        }
        overwrite(NetworkFiles.RESOLV_CONF, "nameserver 127.0.0.1\nsearch .\n".getBytes(UTF_8));
    }

    private void writeRoots(Optional<Path> caFile) throws IOException {
        List<X509Certificate> roots = new ArrayList<>(TrustedRoots.load(caFile));
        roots.add(authority.get());
        try {
            // Sorted, so that the same roots give the same bundle, which is then left alone.
            var byText = new TreeMap<String, X509Certificate>();
            for (X509Certificate root : roots) {
                byText.put(pem(root), root);
            }
            // JKS, because Java reads that format with no password.
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            for (X509Certificate root : byText.values()) {
                store.setCertificateEntry("root-" + store.size(), root);
            }
            var stored = new ByteArrayOutputStream();
            store.store(stored, "changeit".toCharArray());
            replace(TrustSettings.JAVA_STORE, stored.toByteArray(), READABLE);
            overwrite(NetworkFiles.BUNDLE, String.join("", byText.keySet()).getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new IOException(e);
        }
    }

    private static String pem(X509Certificate certificate) throws GeneralSecurityException {
        return "-----BEGIN CERTIFICATE-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(certificate.getEncoded())
                + "\n-----END CERTIFICATE-----\n";
    }

    private void replace(String name, byte[] content, String mode) throws IOException {
        Path file = directory.resolve(name);
        if (!Arrays.equals(content, PrivateFiles.read(file).orElse(null))) {
            PrivateFiles.write(file, content);
        }
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(mode));
    }

    /** For a file that sandboxes mount by itself. Such a mount would go on showing a file that was replaced. */
    private void overwrite(String name, byte[] content) throws IOException {
        Path path = directory.resolve(name);
        if (!Arrays.equals(content, PrivateFiles.read(path).orElse(null))) {
            File file = path.toFile();
            try (var out = new RandomAccessFile(file, "rw")) {
                out.write(content);
                out.setLength(content.length);
                out.getFD().sync();
            }
        }
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(READABLE));
    }
}
