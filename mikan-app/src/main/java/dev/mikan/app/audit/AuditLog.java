package dev.mikan.app.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Appends events to {@code STATE/audit/audit.jsonl}. Each is one write to a file that is opened for appending just
 * then, so lines from several processes never mix, and none is lost to another process's rotation. Nothing is forced
 * to disk: a line survives a crash of mikan, but perhaps not a power cut.
 */
public final class AuditLog implements Consumer<Event> {
    private static final long ROTATE_AT_BYTES = 20 << 20;
    private static final int OLD_FILES = 9;

    private final Path directory;
    private final File file;
    private final String door;
    private final Consumer<Event> warnings;
    private final long rotateAtBytes;
    private volatile boolean failing;

    /**
     * Creates nothing until the first event.
     *
     * @param door the front door that the events come through, such as {@code serve}
     * @param warnings is told when the log cannot be written, which never fails the work itself
     */
    public AuditLog(Path stateDirectory, String door, Consumer<Event> warnings) {
        this(stateDirectory, door, warnings, ROTATE_AT_BYTES);
    }

    AuditLog(Path stateDirectory, String door, Consumer<Event> warnings, long rotateAtBytes) {
        this.directory = stateDirectory.resolve("audit");
        this.file = directory.resolve("audit.jsonl").toFile();
        this.door = door;
        this.warnings = warnings;
        this.rotateAtBytes = rotateAtBytes;
    }

    @Override
    public void accept(Event event) {
        Optional<String> line = AuditLine.of(event, System.currentTimeMillis(), door);
        if (line.isEmpty()) {
            return;
        }
        try {
            append(line.get().getBytes(UTF_8));
            failing = false;
        } catch (IOException | MikanException e) {
            if (!failing) {
                failing = true;
                warnings.accept(new Event.Warning("Events are missing from the audit log " + file + ": "
                        + Text.reason(e) + ". Check the permissions and the free space there."));
            }
        }
    }

    private void append(byte[] line) throws IOException {
        long length = file.length();
        if (length == 0) {
            PrivateFiles.createDirectories(directory);
            makePrivate(file.toPath());
        }
        // A stream, because an interrupt would close a channel.
        try (var out = new FileOutputStream(file, true)) {
            out.write(failing && endsInsideALine() ? prefixedWithBreak(line) : line);
        }
        if (length + line.length >= rotateAtBytes) {
            rotate();
        }
    }

    /** A write that a full disk cut short leaves half a line, which must not swallow the next. */
    private boolean endsInsideALine() throws IOException {
        try (var log = new RandomAccessFile(file, "r")) {
            log.seek(Math.max(0, log.length() - 1));
            int last = log.read();
            return last >= 0 && last != '\n';
        }
    }

    private static byte[] prefixedWithBreak(byte[] line) {
        return ByteBuffer.allocate(line.length + 1).put((byte) '\n').put(line).array();
    }

    private void rotate() throws IOException {
        // A JVM may hold a file's lock only once.
        synchronized (AuditLog.class) {
            Path lock = makePrivate(directory.resolve("lock"));
            try (var channel = FileChannel.open(lock, StandardOpenOption.WRITE);
                    FileLock turn = channel.tryLock()) {
                if (turn == null || file.length() < rotateAtBytes) {
                    return;
                }
                for (int age = OLD_FILES; age > 0; age--) {
                    if (Files.exists(aged(age - 1))) {
                        Files.move(aged(age - 1), aged(age), StandardCopyOption.ATOMIC_MOVE);
                    }
                }
                makePrivate(file.toPath());
            }
        }
    }

    private Path aged(int age) {
        return age == 0 ? file.toPath() : directory.resolve("audit." + age + ".jsonl");
    }

    private static Path makePrivate(Path path) throws IOException {
        Set<PosixFilePermission> mode = PosixFilePermissions.fromString("rw-------");
        try {
            return Files.createFile(path, PosixFilePermissions.asFileAttribute(mode));
        } catch (FileAlreadyExistsException e) {
            return Files.setPosixFilePermissions(path, mode);
        }
    }
}
