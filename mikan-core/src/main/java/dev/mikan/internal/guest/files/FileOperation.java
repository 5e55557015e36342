package dev.mikan.internal.guest.files;

import dev.mikan.Command;
import dev.mikan.Outcome;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestCommands.Reply;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Locks.Held;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

/** The scripts that one operation on one path runs, in order and with their locks. Each method returns the last reply. */
final class FileOperation {
    private static final int MAX_EDIT_ATTEMPTS = 5;

    private final GuestCommands guest;
    private final FileLocks locks;
    private final Uploads uploads;
    private final String path;

    FileOperation(GuestCommands guest, FileLocks locks, Uploads uploads, String path) {
        this.guest = guest;
        this.locks = locks;
        this.uploads = uploads;
        this.path = path;
    }

    /** A file that is replaced by renaming needs no lock. There is no timeout, because the reader sets the pace. */
    Reply read(OutputStream target) {
        Reply reply = guest.run(FileScripts.READ.with(path), target);
        return reply.code() == FileScripts.NEEDS_LOCK
                ? locks.run(guest, FileScripts.READ.with(path, PrivateFiles.temporaryName()), realPath(), target)
                : reply;
    }

    /**
     * Tells {@code count} how many matches it replaces. If a write or a command changes the file meanwhile, the checksum
     * differs and the edit starts over.
     */
    Reply edit(EditRequest request, Path state, IntConsumer count) {
        String realPath = realPath();
        try (Held ownTurn = locks.conversationEdit();
                Held heap = HeapBudget.reserve(TextEdit.heapBytes(request.oldText(), request.newText()));
                Held fileTurn = locks.fileEdit(realPath)) {
            Reply reply;
            int attempts = 0;
            do {
                var edit = new TextEdit(request);
                reply = request.all() ? replaceAll(edit, realPath, state, count) : replaceOne(edit, realPath, count);
            } while (reply.code() == FileScripts.CHANGED && ++attempts < MAX_EDIT_ATTEMPTS);
            return reply;
        }
    }

    /** Searches the file as it streams by, and sends only the new text, which the guest splices in. */
    private Reply replaceOne(TextEdit edit, String realPath, IntConsumer count) {
        Reply read = readWithSum(realPath, edit);
        var found = new ArrayList<TextEdit.Splice>();
        count.accept(read.code() == 0 ? edit.finish(found::add) : 0);
        if (found.isEmpty()) {
            return read;
        }
        TextEdit.Splice splice = found.getFirst();
        int newSize = edit.size() - splice.length() + splice.bytes().length;
        return store(
                new ByteArrayInputStream(splice.bytes()),
                List.of(read.stderr(), "" + splice.offset(), "" + splice.length(), "" + newSize));
    }

    /** Edits a copy in the state directory, and sends all of it. */
    private Reply replaceAll(TextEdit edit, String realPath, Path state, IntConsumer count) {
        try (var copy = new EditedCopy(edit, state)) {
            Reply read = readWithSum(realPath, copy);
            int replaced = read.code() == 0 ? copy.replaceAll() : 0;
            count.accept(replaced);
            return replaced == 0
                    ? read
                    : store(
                            copy.edited().from(0),
                            List.of(
                                    read.stderr(),
                                    "0",
                                    "" + edit.size(),
                                    "" + copy.edited().size()));
        }
    }

    /** Stages the content, and commits it only if the guest has as many bytes as were sent. */
    Reply store(InputStream content, List<String> commitParameters) {
        try (Uploads.Upload upload = uploads.begin(path)) {
            var sent = new CountingInputStream(content);
            BoundedBuffer answer = answerBuffer();
            Reply reply =
                    guest.run(FileScripts.WRITE.with(path, upload.name, "stage").withStdin(sent), answer);
            if (reply.code() != 0) {
                return reply;
            }
            String[] sizeAndPath = answer.text().split("\n", 2);
            if (!sent.ended || sizeAndPath.length < 2 || !sizeAndPath[0].strip().equals(sent.count.toString())) {
                return new Reply(new Outcome.Exited(1), "not all of it arrived, so the old file was kept");
            }
            var parameters = new ArrayList<>(List.of(path, upload.name, "commit"));
            parameters.addAll(commitParameters);
            reply = runLocked(FileScripts.WRITE.with(parameters.toArray(String[]::new)), sizeAndPath[1]);
            if (reply.code() == 0) {
                upload.markCommitted();
            }
            return reply;
        }
    }

    /** {@code maxLines} is empty for all of them. */
    Reply list(String maxLines, OutputStream target) {
        return guest.run(FileScripts.LIST.with(path, maxLines).withTimeout(FileScripts.TIMEOUT), target);
    }

    Reply delete(boolean recursive) {
        return runLocked(FileScripts.DELETE.with(path, recursive ? "recursive" : ""), realPath());
    }

    /** The reply's stderr is the file's checksum. */
    private Reply readWithSum(String realPath, OutputStream target) {
        Command script = FileScripts.READ.with(path, PrivateFiles.temporaryName(), "sum");
        return locks.run(guest, script.withTimeout(FileScripts.TIMEOUT), realPath, target);
    }

    /** Empty if it cannot be resolved, or is not needed because the sandbox shares no file. */
    private String realPath() {
        BoundedBuffer answer = answerBuffer();
        if (locks.sharesFiles()) {
            Reply reply = guest.run(FileScripts.REAL_PATH.with(path).withTimeout(FileScripts.TIMEOUT), answer);
            FileScripts.check(reply, "find", path);
        }
        return answer.text();
    }

    private Reply runLocked(Command script, String realPath) {
        return locks.run(guest, script.withTimeout(FileScripts.TIMEOUT), realPath, OutputStream.nullOutputStream());
    }

    private static BoundedBuffer answerBuffer() {
        return new BoundedBuffer("The sandbox's answer is too long. Check its tools.");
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
