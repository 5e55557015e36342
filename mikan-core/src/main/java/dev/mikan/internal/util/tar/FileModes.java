package dev.mikan.internal.util.tar;

import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Converts between tar's modes and permissions, which have no setuid, setgid or sticky bit. */
public final class FileModes {
    /** From the owner's read bit, 0400, down to the others' execute bit. */
    private static final List<PosixFilePermission> BITS =
            List.copyOf(new TreeSet<>(PosixFilePermissions.fromString("rwxrwxrwx")));

    private FileModes() {}

    public static int of(Set<PosixFilePermission> permissions) {
        return permissions.stream()
                .mapToInt(permission -> 0400 >> BITS.indexOf(permission))
                .sum();
    }

    public static Set<PosixFilePermission> permissions(int mode) {
        return BITS.stream()
                .filter(permission -> (mode & (0400 >> BITS.indexOf(permission))) != 0)
                .collect(Collectors.toSet());
    }
}
