package dev.mikan.app.audit;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Reads the {@link AuditLog} from its oldest file to its newest, while other processes append to it and rotate it. */
public final class AuditReader implements Closeable {
    private static final Duration POLL = Duration.ofMillis(200);

    private record OpenFile(InputStream in, Object identity) {}

    private final Path stateDirectory;
    private final Instant from;
    private final boolean follow;
    private final Deque<OpenFile> files = new ArrayDeque<>();
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private long damagedLines;

    /** @param follow whether to wait for more at the end */
    public AuditReader(Path stateDirectory, Instant from, boolean follow) throws IOException {
        this.stateDirectory = stateDirectory;
        this.from = from;
        this.follow = follow;
        openNewer();
    }

    /** Opens the files that are newer than the open one. From the newest back, so that a rotation meanwhile hides none. */
    private void openNewer() throws IOException {
        Object last = files.isEmpty() ? "" : files.getLast().identity();
        var newer = new ArrayDeque<OpenFile>();
        Set<Object> seen = new HashSet<>();
        for (int age = 0; age <= AuditLog.MAX_OLD_FILES; age++) {
            Path path = AuditLog.file(stateDirectory, age);
            try {
                BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
                if (file.fileKey().equals(last)
                        || (age > 0 && file.lastModifiedTime().toInstant().isBefore(from))) {
                    break;
                }
                if (seen.add(file.fileKey())) {
                    newer.addFirst(new OpenFile(new BufferedInputStream(Files.newInputStream(path)), file.fileKey()));
                }
            } catch (NoSuchFileException e) {
                // There are fewer files, or this one is being renamed.
            }
        }
        files.addAll(newer);
    }

    /** Gives null at the end. */
    public @Nullable AuditEntry next() throws IOException {
        while (readLine()) {
            AuditEntry entry = AuditEntry.parse(line.toByteArray()).orElse(null);
            line.reset();
            if (entry == null) {
                damagedLines++;
            } else if (!entry.time().isBefore(from)) {
                return entry;
            }
        }
        return null;
    }

    private boolean readLine() throws IOException {
        while (true) {
            int next = files.isEmpty() ? -1 : files.getFirst().in().read();
            if (next == '\n') {
                return true;
            } else if (next >= 0) {
                line.write(next);
            } else if (files.size() > 1) {
                files.removeFirst().in().close();
                if (line.size() > 0) {
                    return true;
                }
            } else if (follow) {
                LockSupport.parkNanos(POLL.toNanos());
                openNewer();
            } else {
                return false;
            }
        }
    }

    /** How many lines so far were no entries, as after a full disk. */
    public long damagedLines() {
        return damagedLines;
    }

    @Override
    public void close() throws IOException {
        for (OpenFile file : files) {
            file.in().close();
        }
    }
}
