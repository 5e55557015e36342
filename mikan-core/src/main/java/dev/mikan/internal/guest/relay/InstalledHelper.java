package dev.mikan.internal.guest.relay;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.NetworkFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Set;

/**
 * The helper for this machine's processor, in {@code STATE/helper}. Sandboxes on this machine mount that directory, and have
 * the helper supervise their commands. Each build has a name of its own, since a container outlives a release.
 */
public final class InstalledHelper {
    public static final String GUEST_DIRECTORY = "/run/mikan/helper";

    /** As {@code uname -m} names it. */
    public static final String PROCESSOR = System.getProperty("os.arch", "").replace("amd64", "x86_64");

    private static final byte[] PROGRAM =
            NetworkFiles.PROCESSORS.contains(PROCESSOR) ? HelperBinaries.read(PROCESSOR) : new byte[0];
    private static final String NAME = "mikan-" + HexFormat.of().toHexDigits(Arrays.hashCode(PROGRAM));
    private static final Set<PosixFilePermission> FOR_ALL = PosixFilePermissions.fromString("rwxr-xr-x");

    /** Where a sandbox sees it. */
    public static final String GUEST_PATH = GUEST_DIRECTORY + "/" + NAME;

    private InstalledHelper() {}

    /** The directory to mount, which is made if it is missing. */
    public static Path directory(Path stateDirectory) {
        Path directory = PrivateFiles.createDirectories(stateDirectory.resolve("helper"));
        try {
            return Files.setPosixFilePermissions(directory, FOR_ALL);
        } catch (IOException e) {
            throw PrivateFiles.failure("create", directory, e);
        }
    }

    /**
     * Writes the program unless it is there. Gives nothing if there is no build for this processor, the disk is full, or
     * programs may not run from it. Commands then work all the same, through {@code sh} alone.
     */
    public static Optional<Path> install(Path stateDirectory) {
        try {
            Path file = directory(stateDirectory).resolve(NAME);
            if (PROGRAM.length > 0
                    && !Arrays.equals(PROGRAM, PrivateFiles.read(file).orElse(null))) {
                PrivateFiles.write(file, PROGRAM);
            }
            return Optional.of(Files.setPosixFilePermissions(file, FOR_ALL)).filter(Files::isExecutable);
        } catch (IOException | MikanException e) {
            return Optional.empty();
        }
    }
}
