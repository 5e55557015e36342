package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.Locks.Held;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;

/**
 * Remembers a conversation's uploads, so that their temporary files are deleted even if mikan is killed.
 *
 * <p>An upload has a record, {@code uploads/KEY/NAME}, that holds its path, and it holds the lock {@code upload:NAME}.
 * A lock ends with its process, so a record whose lock is free is that of an abandoned upload.
 */
public final class Uploads {
    private final GuestCommands guest;
    private final StateDirectory state;
    private final Path directory;

    public Uploads(GuestCommands guest, StateDirectory state, String key) {
        this.guest = guest;
        this.state = state;
        this.directory = state.uploads(key);
    }

    Upload begin(String path) {
        String name = PrivateFiles.temporaryName();
        var upload = new Upload(name, path, state.locks().exclusive("upload:" + name));
        try {
            // Not synced to disk: it has to outlive this process, and a write should not wait for more.
            PrivateFiles.writeUnsynced(directory.resolve(name), path);
        } catch (MikanException e) {
            // A full state disk is no reason to refuse the upload.
        }
        return upload;
    }

    /** Runs nothing in the guest unless there is an abandoned upload. */
    public void clearAbandoned() {
        String[] names = directory.toFile().list((parent, name) -> name.startsWith(PrivateFiles.TEMPORARY_PREFIX));
        for (String name : names == null ? new String[0] : names) {
            state.locks().tryExclusive("upload:" + name, Duration.ZERO).ifPresent(lock -> {
                try (lock) {
                    // A power cut can leave a record full of NULs.
                    PrivateFiles.read(directory.resolve(name))
                            .ifPresent(
                                    path -> new Upload(name, new String(path, UTF_8).replace("\0", ""), lock).close());
                }
            });
        }
    }

    /** Closing it deletes its temporary files, unless it was committed. */
    final class Upload implements AutoCloseable {
        final String name;
        private final String path;
        private final Held lock;
        private boolean committed;

        private Upload(String name, String path, Held lock) {
            this.name = name;
            this.path = path;
            this.lock = lock;
        }

        void markCommitted() {
            committed = true;
        }

        @Override
        public void close() {
            try (lock) {
                if (committed || discard()) {
                    PrivateFiles.delete(directory.resolve(name));
                }
            } catch (MikanException e) {
                // The record stays, so a later operation tries again.
            }
        }

        /** Returns whether the script ran to its end. */
        private boolean discard() {
            var script = FileScripts.WRITE.with(path, name, "discard").withTimeout(FileScripts.TIMEOUT);
            int status = guest.run(script, OutputStream.nullOutputStream()).code();
            return status >= 0 && status < 128;
        }
    }
}
