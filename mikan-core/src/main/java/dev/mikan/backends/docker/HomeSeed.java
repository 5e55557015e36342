package dev.mikan.backends.docker;

import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.FileModes;
import dev.mikan.internal.util.tar.TarReader;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Fills a new home with what the image has in its own, so that the mount hides no tool that was installed there. */
final class HomeSeed {
    private final Path root;
    /** The image is not trusted. Symbolic links are made last, so nothing is ever written through one. */
    private final Map<Path, String> links = new LinkedHashMap<>();

    private HomeSeed(Path root) {
        this.root = root;
    }

    /** Does nothing unless the home is empty. It is filled whole or not at all, so a crash only means doing it again. */
    static void extract(Path archive, Path home) {
        if (!PrivateFiles.entries(home).isEmpty() || archive.toFile().length() == 0) {
            return;
        }
        Path staging = home.resolveSibling(PrivateFiles.TEMPORARY_PREFIX + home.getFileName());
        PrivateFiles.delete(staging);
        PrivateFiles.createDirectories(staging);
        try (var tar = new TarReader(new BufferedInputStream(new FileInputStream(archive.toFile())))) {
            var seed = new HomeSeed(staging);
            for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
                seed.extractEntry(entry, tar);
            }
            seed.makeLinks();
            if (!PrivateFiles.entries(staging).isEmpty()) {
                Files.move(staging, home, StandardCopyOption.ATOMIC_MOVE);
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("fill", home, e);
        } finally {
            PrivateFiles.delete(staging);
        }
    }

    private void extractEntry(TarArchiveEntry entry, InputStream content) throws IOException {
        Path path = resolveInside(entry.getName());
        if (path.equals(root)) {
            return;
        }
        Files.createDirectories(path.getParent());
        switch (entry.getLinkFlag()) {
            case TarConstants.LF_DIR ->
                Files.setPosixFilePermissions(
                        Files.createDirectories(path), FileModes.permissions(entry.getMode() | 0700));
            case TarConstants.LF_NORMAL -> {
                try (var file = new FileOutputStream(path.toFile())) {
                    content.transferTo(file);
                }
                Files.setLastModifiedTime(path, entry.getLastModifiedTime());
                Files.setPosixFilePermissions(path, FileModes.permissions(entry.getMode() | 0400));
            }
            case TarConstants.LF_LINK -> link(path, resolveInside(entry.getLinkName()));
            case TarConstants.LF_SYMLINK -> links.put(path, entry.getLinkName());
            default -> {}
        }
    }

    /** The original may be a symbolic link, which is not there yet. */
    private void link(Path path, Path original) throws IOException {
        String target = links.get(original);
        if (target == null) {
            Files.createLink(path, original);
        } else {
            links.put(path, target);
        }
    }

    private void makeLinks() throws IOException {
        for (Map.Entry<Path, String> link : links.entrySet()) {
            Files.createSymbolicLink(link.getKey(), path(link.getValue()));
        }
    }

    /** Where an entry goes. Every name begins with that of the image's home. */
    private Path resolveInside(String name) throws IOException {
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
}
