package dev.mikan.internal.lifecycle.snapshots;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.store.snapshot.TreeRecord;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.FileAccess.Place;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Map;

/**
 * A running {@code helper trees}; helper/trees.c is the other side. Requests and answers are {@link TreeRecord records}. After
 * any failure it is of no more use.
 */
final class TreeHelper implements Closeable {
    private static final int BEGIN = 68;
    private static final int KNOWN = 69;
    private static final int SCAN = 70;
    private static final int BUILD = 71;
    private static final int SYNC = 72;
    private static final int SWAP = 73;
    private static final int REMOVE = 74;
    private static final int IS_EMPTY = 75;

    /** Ends the answer to a request. Its flags are the result. */
    static final int DONE = 76;

    /** Its flags are Linux's number of the error, and its payload the name of the file. */
    private static final int FAILED = 77;

    private static final Map<Integer, String> ERRORS = Map.of(
            1, "operation not permitted",
            2, "no such file or directory",
            5, "input/output error",
            13, "permission denied",
            18, "something is mounted there",
            20, "not a directory",
            28, "no space left on device",
            30, "read-only file system",
            116, "it was moved meanwhile",
            122, "disk quota exceeded");

    private static final int KNOWN_FILE_BYTES = 3 * Long.BYTES;

    private final HelperOutput output;
    private final DataInputStream in;
    private final ShellConnector.Channel channel;
    private final OutputStream out;
    private final ByteBuffer known = TreeRecord.allocate(4096 * KNOWN_FILE_BYTES);

    private TreeHelper(HelperOutput output, ShellConnector.Channel channel) {
        this.output = output;
        this.in = new DataInputStream(output);
        this.channel = channel;
        this.out = new BufferedOutputStream(
                new OutputStream() {
                    @Override
                    public void write(int value) throws IOException {
                        write(new byte[] {(byte) value}, 0, 1);
                    }

                    @Override
                    public void write(byte[] bytes, int offset, int length) throws IOException {
                        channel.write(bytes, offset, length);
                    }
                },
                256 << 10);
    }

    /** Raising {@code stop} makes every call fail. */
    static TreeHelper open(FileAccess access, StopSignal stop) throws IOException {
        var output = new HelperOutput();
        var helper = new TreeHelper(output, access.openHelper(output));
        stop.onRaise(helper::close);
        return helper;
    }

    /** Sets the moment after which a change counts as {@link TreeRecord#CHANGED}. */
    void begin() throws IOException {
        TreeRecord.of(BEGIN).writeTo(out);
        var unused = result();
    }

    /** Has the next scan answer with {@code token}, which is not 0, and no content, if this file is still the same. */
    void know(TreeRecord entry, long token) throws IOException {
        if (!known.putLong(entry.inode()).putLong(entry.stamp()).putLong(token).hasRemaining()) {
            sendKnown();
        }
    }

    private void sendKnown() throws IOException {
        new TreeRecord(KNOWN, 0, known.flip()).writeTo(out);
        known.clear();
    }

    /** {@link #read} then gives the tree, and a {@link #DONE} with the flags of all that was in doubt. */
    void startScan(Place tree, String leftOutAtTop) throws IOException {
        sendKnown();
        request(SCAN, tree.parent(), tree.name(), leftOutAtTop);
        out.flush();
    }

    /** {@link #send} then makes the tree {@code name} beside the live one. Neither it nor {@code links} may exist. */
    void startBuild(Place live, String name, String links) throws IOException {
        request(BUILD, live.parent(), name, live.name(), links);
        var unused = result();
    }

    void send(TreeRecord record) throws IOException {
        record.writeTo(out);
        // During a build the helper only speaks to say that it has failed.
        if (output.available() > 0) {
            throw new IOException("mikan's helper sent the unexpected record " + read().type());
        }
    }

    /** Returns when all that was written to this tree's file system is on disk. */
    void sync(Place tree) throws IOException {
        request(SYNC, tree.parent(), tree.name());
        var unused = result();
    }

    /**
     * Renames the live tree to {@code old}, and {@code built} into its place. It does nothing if {@code built} is gone, so it
     * can be repeated.
     *
     * @param carried an entry of the live tree's top that moves into the new one, or empty
     */
    void swap(Place live, String built, String old, String carried) throws IOException {
        request(SWAP, live.parent(), built, live.name(), old, carried);
        var unused = result();
    }

    /** Deletes what has this name beside the tree, if anything has. */
    void remove(Place beside, String name) throws IOException {
        request(REMOVE, beside.parent(), name);
        var unused = result();
    }

    boolean isEmpty(Place tree) throws IOException {
        request(IS_EMPTY, tree.parent(), tree.name());
        return result() != 0;
    }

    private void request(int type, String... texts) throws IOException {
        // The helper reads a path and four names.
        String payload = String.join("\0", texts) + "\0".repeat(6 - texts.length);
        new TreeRecord(type, 0, ByteBuffer.wrap(payload.getBytes(UTF_8))).writeTo(out);
    }

    private int result() throws IOException {
        out.flush();
        TreeRecord answer = read();
        if (answer.type() != DONE) {
            throw new IOException("mikan's helper sent the unexpected record " + answer.type());
        }
        return answer.flags();
    }

    TreeRecord read() throws IOException {
        TreeRecord record = TreeRecord.read(in);
        if (record.type() == FAILED) {
            throw new IOException(Text.quoted(new String(record.payload().array(), UTF_8)) + ": "
                    + ERRORS.getOrDefault(record.flags(), "error " + record.flags()));
        }
        return record;
    }

    @Override
    public void close() {
        output.close();
        channel.close();
    }
}
