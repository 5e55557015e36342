package dev.mikan.internal.guest.files;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.SandboxFiles;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.transfer.Transfers;
import dev.mikan.internal.store.state.NamedLocks;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.regex.Pattern;

/** {@link SandboxFiles} for every mode. */
public final class GuestFiles implements SandboxFiles {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);
    private static final int MAX_EDIT_ATTEMPTS = 5;
    private static final Pattern ENTRY = Pattern.compile("([0-9a-fA-F]{1,6})/(\\d{1,18})/\\./([^/]+)/\n");

    private final GuestCommands guest;
    private final BiConsumer<String, String> onChange;
    private final NamedLocks locks;
    private final String editLock;
    private final Function<String, Transfers> transfers;

    /**
     * {@code onChange} is told the action and the path of each change. Edits take turns at {@code editLock}.
     * {@code transfers} takes the operation's name, by which it refuses it in a mode that lacks it.
     */
    public GuestFiles(
            GuestCommands guest,
            BiConsumer<String, String> onChange,
            NamedLocks locks,
            String editLock,
            Function<String, Transfers> transfers) {
        this.transfers = transfers;
        this.locks = locks;
        this.editLock = editLock;
        this.guest = guest;
        this.onChange = onChange;
    }

    @Override
    public void read(String path, OutputStream target) {
        FileScripts.check(guest.run(FileScripts.READ.with(FileScripts.checkPath(path)), target), "read", path);
    }

    @Override
    public byte[] read(String path) {
        var content = new BoundedBuffer(Text.quoted(path) + " is over the limit of 16 MiB. Read it as a stream.");
        read(path, content);
        return content.bytes();
    }

    @Override
    public void write(String path, InputStream content) {
        FileScripts.check(store(FileScripts.checkPath(path), content, ""), "write", path);
        onChange.accept("write", path);
    }

    @Override
    public void write(String path, byte[] content) {
        write(path, new ByteArrayInputStream(content));
    }

    /** The lock orders this conversation's edits. The checksum guards against commands and other conversations. */
    @Override
    public void edit(String path, String oldText, String newText) {
        Command read = FileScripts.READ.with(FileScripts.checkPath(path), "sum").withTimeout(TIMEOUT);
        try (NamedLocks.Held turn = locks.exclusive(editLock)) {
            GuestCommands.Reply stored;
            int attempts = 0;
            do {
                var content = new BoundedBuffer(
                        Text.quoted(path) + " is over the edit limit of 16 MiB. Use a command such as sed.");
                GuestCommands.Reply sum = guest.run(read, content);
                FileScripts.check(sum, "edit", path);
                byte[] edited = TextEdit.apply(content.bytes(), oldText, newText, path);
                stored = store(path, new ByteArrayInputStream(edited), sum.stderr());
            } while (stored.code() == FileScripts.CHANGED && ++attempts < MAX_EDIT_ATTEMPTS);
            FileScripts.check(stored, "edit", path);
        }
        onChange.accept("edit", path);
    }

    @Override
    public List<Entry> list(String path) {
        var listing = new BoundedBuffer(
                "The listing of " + Text.quoted(path) + " is over the limit of 16 MiB. Use a command such as find.");
        FileScripts.check(
                guest.run(FileScripts.LIST.with(FileScripts.checkPath(path)).withTimeout(TIMEOUT), listing),
                "list",
                path);
        return ENTRY.matcher(listing.text())
                .results()
                .map(entry -> {
                    Type type = type(Integer.parseInt(entry.group(1), 16));
                    return new Entry(entry.group(3), type, type == Type.FILE ? Long.parseLong(entry.group(2)) : 0);
                })
                .sorted(Comparator.comparing(Entry::name))
                .toList();
    }

    @Override
    public void delete(String path) {
        FileScripts.check(runWithoutOutput(FileScripts.DELETE.with(FileScripts.checkPath(path))), "delete", path);
        onChange.accept("delete", path);
    }

    @Override
    public Transfer push(String path) {
        Transfer pushed = transfers.apply("push").push(path);
        onChange.accept("push", path);
        return pushed;
    }

    @Override
    public Transfer pull(String path) {
        return transfers.apply("pull").pull(path);
    }

    private static Type type(int mode) {
        return switch (mode >> 12) {
            case 0x8 -> Type.FILE;
            case 0x4 -> Type.DIRECTORY;
            case 0xA -> Type.SYMLINK;
            default -> Type.OTHER;
        };
    }

    /** Stages the content, and commits it only if the guest has as many bytes as were sent. */
    private GuestCommands.Reply store(String path, InputStream content, String oldSum) {
        String name = PrivateFiles.TEMPORARY_PREFIX + Hex.random(8);
        var sent = new CountingInputStream(content);
        boolean committed = false;
        try {
            var size = new BoundedBuffer("The sandbox's answer is too long. Check its tools.");
            GuestCommands.Reply reply =
                    guest.run(FileScripts.WRITE.with(path, name, "stage").withStdin(sent), size);
            if (reply.code() != 0) {
                return reply;
            }
            if (!sent.ended || !size.text().strip().equals(String.valueOf(sent.count.get()))) {
                return new GuestCommands.Reply(
                        new Outcome.Exited(1), "not all of it arrived, so the old file was kept");
            }
            reply = runWithoutOutput(FileScripts.WRITE.with(path, name, "commit", oldSum));
            committed = reply.code() == 0;
            return reply;
        } finally {
            if (!committed) {
                discard(path, name);
            }
        }
    }

    private void discard(String path, String name) {
        try {
            var unused = runWithoutOutput(FileScripts.WRITE.with(path, name, "discard"));
        } catch (MikanException e) {
            // The caller is about to hear why the write failed, which matters more than a stray temporary file.
        }
    }

    private GuestCommands.Reply runWithoutOutput(Command command) {
        return guest.run(command.withTimeout(TIMEOUT), OutputStream.nullOutputStream());
    }

    private static final class CountingInputStream extends FilterInputStream {
        final AtomicLong count = new AtomicLong();
        volatile boolean ended;

        CountingInputStream(InputStream source) {
            super(source);
        }

        @Override
        public int read() throws IOException {
            int value = in.read();
            counted(value < 0 ? -1 : 1);
            return value;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            int read = in.read(buffer, offset, length);
            counted(read);
            return read;
        }

        private void counted(int bytes) {
            ended = bytes < 0;
            count.addAndGet(Math.max(bytes, 0));
        }
    }
}
