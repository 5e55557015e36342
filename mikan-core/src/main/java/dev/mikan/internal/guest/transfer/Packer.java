package dev.mikan.internal.guest.transfer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.FileModes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes a tree on the host as a tar archive. It follows no symbolic link. */
final class Packer {
    private final TransferScope scope;
    private final TransferProgress progress;
    private Path current;

    Packer(TransferScope scope, TransferProgress progress) {
        this.scope = scope;
        this.progress = progress;
        this.current = scope.requestedPath();
    }

    /** Writes and flushes the whole archive. After a failure it has no end marker. */
    void pack(OutputStream archive) throws IOException {
        var tar = new TarArchiveOutputStream(archive, UTF_8.name());
        // GNU's extensions, which BusyBox and bsdtar read too.
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
        add(tar, scope.requestedPath());
        tar.finish();
        archive.flush();
    }

    /** The error to report when {@link #pack} has failed. */
    MikanException failure(IOException cause) {
        return new MikanException(
                MikanException.Kind.STORAGE,
                "Could not push " + Text.quoted(current.toString()) + ": " + Text.clause(cause)
                        + ". Nothing was changed in the sandbox.",
                cause);
    }

    private void add(TarArchiveOutputStream tar, Path path) throws IOException {
        current = path;
        String name = scope.root().relativize(path).toString();
        List<String> parts = TransferScope.parse(name).orElseThrow();
        if (scope.isReserved(parts)) {
            return;
        }
        if (scope.belongsToOtherConversation(parts)) {
            progress.skip(name, "is another conversation's directory");
            return;
        }
        if (!scope.resolve(parts).equals(path)) {
            progress.skip(name, "has a name that is not UTF-8");
            return;
        }
        PosixFileAttributes attributes = Files.readAttributes(path, PosixFileAttributes.class, NOFOLLOW_LINKS);
        if (attributes.isDirectory()) {
            // The sandbox's working directory keeps its own mode.
            if (!parts.isEmpty()) {
                tar.putArchiveEntry(entry(name + "/", TarConstants.LF_DIR, attributes));
                tar.closeArchiveEntry();
            }
            addChildren(tar, path);
        } else if (attributes.isOther()) {
            progress.skip(name, "is a device, a pipe or a socket");
        } else {
            addFileOrLink(tar, path, name, attributes);
        }
    }

    private void addChildren(TarArchiveOutputStream tar, Path directory) throws IOException {
        try (DirectoryStream<Path> children = Files.newDirectoryStream(directory)) {
            for (Path child : children) {
                add(tar, child);
            }
        } catch (DirectoryIteratorException e) {
            throw new IOException(Text.reason(e), e);
        }
    }

    private void addFileOrLink(TarArchiveOutputStream tar, Path path, String name, PosixFileAttributes attributes)
            throws IOException {
        boolean link = attributes.isSymbolicLink();
        TarArchiveEntry entry = entry(name, link ? TarConstants.LF_SYMLINK : TarConstants.LF_NORMAL, attributes);
        entry.setLinkName(link ? Files.readSymbolicLink(path).toString() : "");
        entry.setSize(link ? 0 : attributes.size());
        progress.add(1, 0);
        tar.putArchiveEntry(entry);
        if (entry.getSize() > 0) {
            try (InputStream content = Files.newInputStream(path, NOFOLLOW_LINKS)) {
                progress.copy(content, entry.getSize(), tar);
            }
        }
        tar.closeArchiveEntry();
    }

    private static TarArchiveEntry entry(String name, byte type, PosixFileAttributes attributes) {
        var entry = new TarArchiveEntry(name, type);
        entry.setMode(FileModes.of(attributes.permissions()));
        entry.setModTime(Math.max(0, attributes.lastModifiedTime().toMillis()));
        return entry;
    }
}
