package dev.mikan.docker;

import dev.mikan.state.PrivateFiles;
import dev.mikan.text.Text;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Fills a new home with what the image has in its own, so that the mount hides no tool that was installed there. */
final class HomeSeed {
    private HomeSeed() {}

    /** Does nothing unless the home is empty. It is filled whole or not at all, so a crash only means doing it again. */
    static void plant(Path archive, Path home) {
        if (!PrivateFiles.entries(home).isEmpty() || archive.toFile().length() == 0) {
            return;
        }
        Path staging = home.resolveSibling(PrivateFiles.TEMPORARY_PREFIX + home.getFileName());
        PrivateFiles.delete(staging);
        PrivateFiles.createDirectories(staging);
        try (InputStream in = new BufferedInputStream(new FileInputStream(archive.toFile()))) {
            extract(new TarReader(in), staging);
            if (!PrivateFiles.entries(staging).isEmpty()) {
                Files.move(staging, home, StandardCopyOption.ATOMIC_MOVE);
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("fill", home, e);
        } finally {
            PrivateFiles.delete(staging);
        }
    }

    /** The image is not trusted. Symbolic links are made last, so nothing is ever written through one. */
    private static void extract(TarReader archive, Path root) throws IOException {
        var links = new LinkedHashMap<Path, String>();
        for (Optional<TarReader.Entry> next = archive.next(); next.isPresent(); next = archive.next()) {
            TarReader.Entry entry = next.get();
            Path path = inside(root, entry.name());
            if (path.equals(root)) {
                continue;
            }
            Files.createDirectories(path.getParent());
            switch (entry.type()) {
                case DIRECTORY ->
                    Files.setPosixFilePermissions(Files.createDirectories(path), permissions(entry.mode() | 0700));
                case FILE -> {
                    try (OutputStream out = new FileOutputStream(path.toFile())) {
                        archive.copyTo(out);
                    }
                    Files.setLastModifiedTime(path, FileTime.from(entry.modifiedSeconds(), TimeUnit.SECONDS));
                    Files.setPosixFilePermissions(path, permissions(entry.mode() | 0400));
                }
                case HARD_LINK -> Files.createLink(path, inside(root, entry.link()));
                case SYMBOLIC_LINK -> links.put(path, entry.link());
                case OTHER -> {}
            }
        }
        for (Map.Entry<Path, String> link : links.entrySet()) {
            Files.createSymbolicLink(link.getKey(), path(link.getValue()));
        }
    }

    /** Where an entry goes. Every name begins with that of the image's home. */
    private static Path inside(Path root, String name) throws IOException {
        int slash = name.indexOf('/');
        Path path =
                root.resolve(path(slash < 0 ? "" : name.substring(slash + 1))).normalize();
        if (!path.startsWith(root)) {
            throw new IOException("the image's home holds the path " + Text.quoted(name) + ", which leads out of it");
        }
        return path;
    }

    private static Path path(String name) throws IOException {
        try {
            return Path.of(name);
        } catch (InvalidPathException e) {
            throw new IOException(
                    "the image's home holds the name " + Text.quoted(name) + ", which needs a UTF-8 locale", e);
        }
    }

    private static Set<PosixFilePermission> permissions(int mode) {
        var text = new StringBuilder();
        for (int bit = 0; bit < 9; bit++) {
            text.append((mode & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
        }
        return PosixFilePermissions.fromString(text.toString());
    }
}
