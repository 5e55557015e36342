package dev.mikan.internal.guest;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.MachineSpec.Mount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Objects;

/**
 * The directory in which a spare's mounts lie, which it sees as {@code /workspace}. Linux lets a process outside a sandbox
 * rename a mount point, and the mount goes with it. That is how a spare's directory gets its conversation's name.
 */
public record MountPoints(Path directory) {
    /** Whether the conversation's directory is a mount of its own, as it is unless the whole workspace is mounted. */
    public static boolean needRenaming(MachineSpec spec) {
        return spec.mounts().stream()
                .anyMatch(mount -> mount.target().equals(spec.placement().guestDirectory()));
    }

    /** A file on the host, as {@code stat -c %d:%i} names it in a sandbox that has that very file mounted. */
    public static String identity(Path path) throws IOException {
        Map<String, Object> file = Files.readAttributes(path, "unix:dev,ino", LinkOption.NOFOLLOW_LINKS);
        return Long.toUnsignedString((Long) Objects.requireNonNull(file.get("dev"))) + ":"
                + Long.toUnsignedString((Long) Objects.requireNonNull(file.get("ino")));
    }

    /** Makes the directory on the host, with a place for each mount, and returns the read-only mount that shows it. */
    public Mount create(MachineSpec spec) {
        try {
            Files.setPosixFilePermissions(
                    Files.createDirectories(directory), PosixFilePermissions.fromString("rwxr-xr-x"));
            for (Mount mount : spec.mounts()) {
                Path target = Path.of(mount.target());
                Path point = directory.resolve(target.getFileName());
                if (target.startsWith(GuestLayout.WORKSPACE)) {
                    var unused =
                            Files.isDirectory(mount.source()) ? Files.createDirectory(point) : Files.createFile(point);
                }
            }
            return new Mount(directory, GuestLayout.WORKSPACE, true);
        } catch (IOException e) {
            throw PrivateFiles.failure("create", directory, e);
        }
    }

    public void rename(String from, String to) {
        try {
            Files.move(directory.resolve(from), directory.resolve(to), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "A running sandbox's directory cannot be renamed here (" + Text.reason(e)
                            + "). Take that setting out.",
                    e);
        }
    }
}
