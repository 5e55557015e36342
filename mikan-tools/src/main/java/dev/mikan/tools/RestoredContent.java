package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;

/** The content of a {@code write}, with what the model could not see put back. It holds one small chunk at a time. */
final class RestoredContent extends InputStream {
    private static final int CHUNK_BYTES = 1 << 16;

    private final InputStream source;
    private final boolean addCrs;
    private final ByteArrayOutputStream restored = new ByteArrayOutputStream();
    private final OutputStream restorer;
    private ByteArrayInputStream ready;
    private byte previous;
    private boolean ended;
    private long size;

    RestoredContent(InputStream source, StandIns standIns, Map<String, String> values, boolean addCrs, boolean addBom) {
        this.source = source;
        this.addCrs = addCrs;
        this.restorer =
                values.isEmpty() ? restored : standIns.replacing(found -> values.getOrDefault(found, found), restored);
        this.ready = new ByteArrayInputStream((addBom ? "\ufeff" : "").getBytes(UTF_8));
        this.size = ready.available();
    }

    /** In bytes, once all of it has been read. */
    long size() {
        return size;
    }

    @Override
    public int read() throws IOException {
        fill();
        return ready.read();
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        fill();
        return length == 0 ? 0 : ready.read(bytes, offset, length);
    }

    private void fill() throws IOException {
        while (ready.available() == 0 && !ended) {
            byte[] chunk = source.readNBytes(CHUNK_BYTES);
            // The CRs come first, since a value keeps its own line ends.
            restorer.write(addCrs ? withCrs(chunk) : chunk);
            ended = chunk.length == 0;
            if (ended) {
                restorer.close();
            }
            size += restored.size();
            ready = new ByteArrayInputStream(restored.toByteArray());
            restored.reset();
        }
    }

    private byte[] withCrs(byte[] chunk) {
        var converted = new ByteArrayOutputStream();
        for (byte next : chunk) {
            if (next == '\n' && previous != '\r') {
                converted.write('\r');
            }
            converted.write(next);
            previous = next;
        }
        return converted.toByteArray();
    }
}
