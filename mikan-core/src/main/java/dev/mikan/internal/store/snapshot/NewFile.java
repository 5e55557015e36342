package dev.mikan.internal.store.snapshot;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** A large private file that gets its name only once it is whole and on disk. */
public final class NewFile implements Closeable {
    private static final int BUFFER_BYTES = 256 << 10;

    private final Path path;
    private final Path temporary;
    private final FileChannel channel;
    private final CRC32C checksum = new CRC32C();
    private final OutputStream out;

    NewFile(Path path) throws IOException {
        this.path = path;
        this.temporary = path.resolveSibling(PrivateFiles.temporaryName());
        this.channel = FileChannel.open(
                temporary,
                Set.of(CREATE_NEW, WRITE),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        this.out = new BufferedOutputStream(
                new CheckedOutputStream(Channels.newOutputStream(channel), checksum), BUFFER_BYTES);
    }

    public OutputStream out() {
        return out;
    }

    /** Replaces any file of that name, and returns the content's CRC-32C. */
    public long commit() throws IOException {
        out.flush();
        channel.force(true);
        channel.close();
        Files.move(temporary, path, StandardCopyOption.ATOMIC_MOVE);
        return checksum.getValue();
    }

    /** Discards it, unless it was committed. */
    @Override
    public void close() throws IOException {
        channel.close();
        Files.deleteIfExists(temporary);
    }
}
