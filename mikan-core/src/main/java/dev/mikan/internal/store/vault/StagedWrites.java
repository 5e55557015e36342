package dev.mikan.internal.store.vault;

import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** Replaces several files of a directory together. The caller holds the directory's lock. */
final class StagedWrites {
    private StagedWrites() {}

    /** Writes all the contents aside, then renames each into place, in the map's order. */
    static void apply(Path directory, Map<Path, Supplier<byte[]>> writes) {
        PrivateFiles.createDirectories(directory);
        clearLeftovers(directory);
        try {
            var staged = new LinkedHashMap<Path, Path>();
            writes.forEach((file, content) -> {
                Path temporary = directory.resolve(PrivateFiles.TEMPORARY_PREFIX + staged.size());
                try {
                    PrivateFiles.write(temporary, content.get());
                } catch (MikanException e) {
                    throw e.getCause() instanceof IOException cause ? PrivateFiles.failure("write", file, cause) : e;
                }
                staged.put(file, temporary);
            });
            staged.keySet().forEach(file -> PrivateFiles.createDirectories(requireNonNull(file.getParent())));
            staged.forEach((file, temporary) -> move(temporary, file));
        } finally {
            clearLeftovers(directory);
        }
    }

    /** Renames atomically. It is on disk when this returns. */
    static void move(Path from, Path to) {
        // An interrupt would close the channel.
        boolean interrupted = Thread.interrupted();
        try {
            Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
            try (var parent = FileChannel.open(requireNonNull(to.getParent()))) {
                parent.force(true);
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("write", to, e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Deletes what a killed writer left, which may hold a secret that has since been removed. */
    static void clearLeftovers(Path directory) {
        String[] names = directory.toFile().list((parent, name) -> name.startsWith(PrivateFiles.TEMPORARY_PREFIX));
        for (String name : names == null ? new String[0] : names) {
            PrivateFiles.delete(directory.resolve(name));
        }
    }
}
