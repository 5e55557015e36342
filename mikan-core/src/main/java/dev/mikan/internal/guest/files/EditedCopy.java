package dev.mikan.internal.guest.files;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.internal.store.state.Spool;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Applies any number of splices to a file, on the host and in constant memory. The file is written to this stream. */
final class EditedCopy extends OutputStream {
    private static final long MAX_BYTES = 2L * Result.MAX_BYTES;

    private final TextEdit edit;
    private final Spool original;
    private final Spool edited;
    private int copied;

    EditedCopy(TextEdit edit, Path state) {
        this.edit = edit;
        this.original = Spool.forInput(state, 2 * MAX_BYTES);
        this.edited = Spool.forInput(state, 2 * MAX_BYTES);
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        edit.write(bytes, offset, length);
        original.write(bytes, offset, length);
    }

    /** Replaces every match, and returns how many there were. */
    int replaceAll() {
        var from = new BufferedInputStream(original.from(0));
        var to = new BufferedOutputStream(edited);
        int count = edit.finish(splice -> copy(from, splice, to));
        copy(from, new TextEdit.Splice(edit.size(), 0, new byte[0]), to);
        return count;
    }

    Spool edited() {
        return edited;
    }

    /** Copies up to the splice's end. */
    private void copy(InputStream from, TextEdit.Splice splice, OutputStream to) {
        try {
            while (copied < splice.offset()) {
                int step = Math.min(splice.offset() - copied, 1 << 16);
                to.write(from.readNBytes(step));
                copied += step;
            }
            from.skipNBytes(splice.length());
            copied += splice.length();
            to.write(splice.bytes());
            if (copied == edit.size()) {
                to.flush();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (edited.written() > MAX_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE, "The edited file would be over 32 MiB. Use a command such as sed.");
        }
    }

    @Override
    public void close() {
        try (original) {
            edited.close();
        }
    }
}
