package dev.mikan.internal.store.snapshot;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/**
 * One record in the description of a directory tree. The helper sends and takes these, and a manifest stores them.
 *
 * <p>A directory is an {@link #ENTRY}, all that is in it, and a {@link #LEAVE}. A file is an entry, its parts and a
 * leave. Anything else is an entry alone. The header is big-endian, and the payload little-endian.
 */
@SuppressWarnings("ByteBufferBackingArray") // Every payload begins at the start of its array.
public record TreeRecord(int type, int flags, ByteBuffer payload) {
    /** The payload is {@code struct entry} of helper/trees.h. */
    public static final int ENTRY = 64;

    /** A part of a file: its offset, and its bytes. What no part covers is a hole. */
    public static final int CONTENT = 65;

    public static final int LEAVE = 66;

    /** Stands for {@link #CONTENT} in a manifest: the offset, a reference into the {@link Pack packs}, the length. */
    public static final int CHUNK = 67;

    /** On an entry: the file has more names. */
    public static final int HAS_LINKS = 1;

    /** On an entry: another name for the last file that had this inode. No parts and no leave follow. */
    public static final int LATER_LINK = 2;

    /** On an entry: the receiver has this file already. No parts and no leave follow. Never in a manifest. */
    public static final int UNCHANGED = 4;

    /** On a file's leave: it changed after the scan began. */
    public static final int CHANGED = 8;

    /** On a file's leave: a process could have changed it through a memory map, which leaves no trace. */
    public static final int OPEN_FOR_WRITING = 16;

    public static final int MAX_PART_BYTES = 128 << 10;

    private static final int HEADER_BYTES = 8;
    private static final int TOKEN_AT = 48;
    private static final int NAME_AT = 56;

    /** A record whose payload is these numbers. */
    public static TreeRecord of(int type, long... numbers) {
        ByteBuffer payload = allocate(Long.BYTES * numbers.length);
        payload.asLongBuffer().put(numbers);
        return new TreeRecord(type, 0, payload);
    }

    public static ByteBuffer allocate(int bytes) {
        return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    }

    public static TreeRecord read(DataInputStream in) throws IOException {
        long header = in.readLong();
        int type = (int) (header >>> 48);
        int length = (int) header;
        int least = type == ENTRY ? NAME_AT + 1 : type == CONTENT || type == CHUNK ? Long.BYTES + 1 : 0;
        if (length < least || length > Long.BYTES + MAX_PART_BYTES) {
            throw new IOException("a record has an impossible length");
        }
        ByteBuffer payload = allocate(length);
        in.readFully(payload.array());
        return new TreeRecord(type, (char) (header >>> 32), payload);
    }

    public void writeTo(OutputStream out) throws IOException {
        out.write(ByteBuffer.allocate(HEADER_BYTES)
                .putChar((char) type)
                .putChar((char) flags)
                .putInt(payload.limit())
                .array());
        out.write(payload.array(), 0, payload.limit());
    }

    /** How many bytes {@link #writeTo} writes. */
    int length() {
        return HEADER_BYTES + payload.limit();
    }

    public boolean has(int anyOfFlags) {
        return (flags & anyOfFlags) != 0;
    }

    public TreeRecord withFlags(int others) {
        return new TreeRecord(type, others, payload);
    }

    /** An entry as a manifest holds it, which is the same whether or not its file was {@link #UNCHANGED}. */
    public TreeRecord asStored() {
        return type == ENTRY && has(UNCHANGED)
                ? new TreeRecord(
                        type,
                        flags & ~UNCHANGED,
                        allocate(payload.limit()).put(0, payload.array()).putLong(TOKEN_AT, 0))
                : this;
    }

    public boolean isDirectory() {
        return isEntryOf(0040000);
    }

    public boolean isSymbolicLink() {
        return isEntryOf(0120000);
    }

    /** Whether it is the entry of a file, under its first name. */
    public boolean isFile() {
        return isEntryOf(0100000) && !has(LATER_LINK);
    }

    private boolean isEntryOf(int fileType) {
        return type == ENTRY && (payload.getInt(0) & 0170000) == fileType;
    }

    /** Of an entry: its mode, owner, modification time and size. */
    public ByteBuffer attributes() {
        return payload.slice(0, 32);
    }

    public long inode() {
        return payload.getLong(32);
    }

    /** Of a file's entry: a number that any change to the file changes. */
    public long stamp() {
        return payload.getLong(40);
    }

    /** Of an {@link #UNCHANGED} entry from the helper: what the helper was told to call the file. */
    public long token() {
        return payload.getLong(TOKEN_AT);
    }

    /** Of an entry: its name and a NUL, then a link's target and a NUL. Each character stands for one byte. */
    public String names() {
        return new String(payload.array(), NAME_AT, payload.limit() - NAME_AT, ISO_8859_1);
    }

    /** Of a part or a chunk: where in its file it belongs. */
    public long offset() {
        return payload.getLong(0);
    }

    /** Of a chunk. */
    public long reference() {
        return payload.getLong(Long.BYTES);
    }

    /** Of a chunk. */
    public long chunkBytes() {
        return payload.getLong(2 * Long.BYTES);
    }
}
