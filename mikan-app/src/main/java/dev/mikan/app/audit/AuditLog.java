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
 * Appends events to {@code STATE/audit/audit.jsonl}. For each event it opens the file in append mode and writes once,
 * so lines from several processes never mix, and none is lost when another process rotates the file. There is no fsync:
 * a line survives a crash of mikan, but perhaps not a power cut.
 */
public final class AuditLog implements Consumer<Event> {
    private static final long ROTATE_AT_BYTES = 20 << 20;
    static final int MAX_OLD_FILES = 9;

    private final Path stateDirectory;
    private final Path directory;
    private final File file;
    private final String subcommand;
    private final Consumer<Event> warnings;
    private final long rotateAtBytes;
    private volatile boolean failing;

    /**
     * Creates nothing until the first event.
     *
     * @param subcommand logged as {@code via}, such as {@code serve}
     * @param warnings receives a warning when the log cannot be written; the logged operation still succeeds
     */
    public AuditLog(Path stateDirectory, String subcommand, Consumer<Event> warnings) {
        this(stateDirectory, subcommand, warnings, ROTATE_AT_BYTES);
    }

    AuditLog(Path stateDirectory, String subcommand, Consumer<Event> warnings, long rotateAtBytes) {
        this.directory = stateDirectory.resolve("audit");
        this.stateDirectory = stateDirectory;
        this.file = file(stateDirectory, 0).toFile();
        this.subcommand = subcommand;
        this.warnings = warnings;
        this.rotateAtBytes = rotateAtBytes;
    }

    @Override
    public void accept(Event event) {
        Optional<String> line = AuditLine.of(event, System.currentTimeMillis(), subcommand);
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
                        + Text.clause(e) + ". Check the permissions and the free space there."));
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

    /** Whether the file ends with half a line, as after a full disk. The next event must then start a new line. */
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
        // Synchronized, because a second lock on the file in the same JVM would throw.
        synchronized (AuditLog.class) {
            Path lock = makePrivate(directory.resolve("lock"));
            try (var channel = FileChannel.open(lock, StandardOpenOption.WRITE);
                    FileLock held = channel.tryLock()) {
                if (held == null || file.length() < rotateAtBytes) {
                    return;
                }
                for (int age = MAX_OLD_FILES; age > 0; age--) {
                    if (Files.exists(rotatedFile(age - 1))) {
                        Files.move(rotatedFile(age - 1), rotatedFile(age), StandardCopyOption.ATOMIC_MOVE);
                    }
                }
                makePrivate(file.toPath());
            }
        }
    }

    private Path rotatedFile(int age) {
        return file(stateDirectory, age);
    }

    /** The age of the file that is being written is 0. */
    static Path file(Path stateDirectory, int age) {
        return stateDirectory.resolve("audit").resolve(age == 0 ? "audit.jsonl" : "audit." + age + ".jsonl");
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
