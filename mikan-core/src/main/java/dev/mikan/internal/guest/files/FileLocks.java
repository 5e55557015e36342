package dev.mikan.internal.guest.files;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.workspace.MemoryFile;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Locks.Held;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Orders file operations across conversations and processes. The locks, in the order in which they are taken:
 *
 * <ol>
 *   <li>{@code edit:ID} and {@code edit-file:PATH}, for a whole edit. They only save edits from starting over.
 *   <li>{@code files:ID} and {@code file:PATH}, while a script commits, deletes, or opens or copies a file for a reader.
 * </ol>
 *
 * <p>A PATH lock is taken only for a file that another conversation can reach, and is named by the path with its links
 * resolved. The guest reports that path, so a guest can ask only for the locks of files that it could change anyway.
 *
 * <p>No guest keeps a PATH lock. A script gets its lock only once it runs, is ended if it is still working after
 * {@link #SCRIPT_SECONDS}, and loses the lock after {@link #MAX_HOLD_SECONDS} whatever it does. The ID locks let each
 * conversation have only one operation in line for a file.
 */
final class FileLocks {
    private static final int SCRIPT_SECONDS = 15;
    private static final int MAX_HOLD_SECONDS = 20;
    private static final Duration WAIT_TIMEOUT = Duration.ofSeconds(90);

    private final GuestFiles.Context context;
    /** The files and directories that other conversations can reach. The empty path stands for the root. */
    private final List<String> sharedPaths;

    FileLocks(GuestFiles.Context context) {
        this.context = context;
        if (!context.capabilities().contains(Capability.ISOLATION)) {
            sharedPaths = List.of("");
        } else if (!context.capabilities().contains(Capability.LIFECYCLE)) {
            sharedPaths = List.of();
        } else if (context.capabilities().contains(Capability.WORKSPACE_MOUNT)
                && context.mount() == WorkspaceMount.FULL) {
            sharedPaths = List.of(GuestLayout.WORKSPACE);
        } else {
            // A conversation with the full mount reaches this one's own directory too.
            sharedPaths = Stream.concat(
                            Workspace.SHARED.stream(),
                            Stream.of(context.placement().guestName()))
                    .map(name -> GuestLayout.WORKSPACE + "/" + name)
                    .toList();
        }
    }

    boolean sharesFiles() {
        return !sharedPaths.isEmpty();
    }

    /** Waits for this conversation's other edits. */
    Held conversationEdit() {
        return context.state().locks().exclusive("edit:" + context.placement().id());
    }

    /** Waits for other conversations' edits of the file. */
    Held fileEdit(String realPath) {
        return sharedName(realPath).map(name -> expiring("edit-file:" + name)).orElse(() -> {});
    }

    /** Runs a script that uses {@code lock} and {@code unlock} of path.sh. */
    GuestCommands.Reply run(GuestCommands guest, Command script, String realPath, OutputStream stdout) {
        var unlocked = new CompletableFuture<Boolean>();
        try {
            return guest.run(
                    script.withStdin(new LockingInput(sharedName(realPath), unlocked)),
                    new UnlockingOutput(stdout, unlocked));
        } finally {
            unlocked.complete(true);
        }
    }

    /** In lower case, since the file system may ignore case. */
    private Optional<String> sharedName(String realPath) {
        String path = realPath.replaceAll("/+", "/").replace("/" + MemoryFile.ANCHOR, "/" + MemoryFile.NAME);
        return Optional.of(path.toLowerCase(Locale.ROOT))
                .filter(name -> sharedPaths.stream()
                        .anyMatch(shared -> (name + "/").startsWith(shared.toLowerCase(Locale.ROOT) + "/")));
    }

    private Held take(String name) {
        return context.state()
                .locks()
                .tryExclusive(name, WAIT_TIMEOUT)
                .orElseThrow(() -> new MikanException(Kind.BUSY, "Other operations keep the file busy. Try again."));
    }

    private Held expiring(String name) {
        Held lock = take(name);
        var released = new CompletableFuture<Boolean>();
        var unused = released.completeOnTimeout(true, MAX_HOLD_SECONDS, SECONDS).thenRun(lock::close);
        return () -> released.complete(true);
    }

    /** A script's stdin, which is first read when the script runs. It then takes the locks and gives one line. */
    private final class LockingInput extends InputStream {
        private final Optional<String> sharedName;
        private final CompletableFuture<Boolean> unlocked;
        private boolean locked;

        LockingInput(Optional<String> sharedName, CompletableFuture<Boolean> unlocked) {
            this.sharedName = sharedName;
            this.unlocked = unlocked;
        }

        @Override
        public int read() {
            if (!locked) {
                locked = true;
                holdUntilUnlocked(take("files:" + context.placement().id()));
                sharedName.ifPresent(name -> holdUntilUnlocked(expiring("file:" + name)));
                return '\n';
            }
            // Input that fails ends its command. Without streaming, the input must end before the command can begin.
            if (sharedName.isPresent()
                    && context.capabilities().contains(Capability.STREAMING)
                    && !unlocked.copy()
                            .completeOnTimeout(false, SCRIPT_SECONDS, SECONDS)
                            .join()) {
                throw new MikanException(
                        Kind.UNAVAILABLE,
                        "The sandbox was too slow with a file that others share, so the operation was ended."
                                + " Read the file, and try again.");
            }
            return -1;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) {
            int value = read();
            buffer[offset] = (byte) value;
            return value < 0 ? -1 : 1;
        }

        private void holdUntilUnlocked(Held lock) {
            var unused = unlocked.thenRun(lock::close);
        }
    }

    /** A script's stdout. Its first byte is not passed on: a newline there gives the locks back. */
    private static final class UnlockingOutput extends OutputStream {
        private final OutputStream target;
        private final CompletableFuture<Boolean> unlocked;
        private boolean started;

        UnlockingOutput(OutputStream target, CompletableFuture<Boolean> unlocked) {
            this.target = target;
            this.unlocked = unlocked;
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            int skipped = started || length == 0 ? 0 : 1;
            started |= length > 0;
            if (skipped == 1 && bytes[offset] == '\n') {
                unlocked.complete(true);
            }
            if (length > skipped) {
                target.write(bytes, offset + skipped, length - skipped);
            }
        }
    }
}
