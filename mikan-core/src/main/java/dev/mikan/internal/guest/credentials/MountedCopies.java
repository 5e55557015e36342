package dev.mikan.internal.guest.credentials;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** The host directory that a sandbox mounts read-only. The caller holds its lock. */
final class MountedCopies {
    private static final int READ_BITS = 0444;

    private MountedCopies() {}

    /** Makes the directory hold a copy of each copy, and nothing else. */
    static void update(Path directory, List<CredentialCopy> copies) {
        var wanted = copies.stream().map(CredentialCopy::copyName).collect(Collectors.toSet());
        String[] stale = directory.toFile().list((parent, name) -> !wanted.contains(name));
        for (String name : stale == null ? new String[0] : stale) {
            PrivateFiles.delete(directory.resolve(name));
        }
        for (CredentialCopy source : copies) {
            Path copy = directory.resolve(source.copyName());
            byte[] content = source.content();
            try {
                if (Files.isReadable(copy) && Arrays.equals(Files.readAllBytes(copy), content)) {
                    adopt(copy, directory);
                } else {
                    // A command that is running sees the old copy or the new, and can read either.
                    Path temporary = directory.resolve(PrivateFiles.TEMPORARY_PREFIX + "copy");
                    PrivateFiles.write(temporary, content);
                    adopt(temporary, directory);
                    Files.move(temporary, copy, StandardCopyOption.ATOMIC_MOVE);
                }
            } catch (IOException e) {
                throw PrivateFiles.failure("write", copy, e);
            }
        }
    }

    /** The back end has given the directory to the guest's user, so a copy follows the directory. */
    private static void adopt(Path copy, Path directory) throws IOException {
        for (String owner : List.of("unix:uid", "unix:gid")) {
            Object id = Files.getAttribute(directory, owner);
            if (!id.equals(Files.getAttribute(copy, owner))) {
                Files.setAttribute(copy, owner, id);
            }
        }
        Files.setAttribute(copy, "unix:mode", (int) Files.getAttribute(directory, "unix:mode") & READ_BITS);
    }
}
