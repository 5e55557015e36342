package dev.mikan.internal.guest.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes what {@code read_part} in jobs.sh prints: keeps the header, and passes on the bytes that follow. */
final class PartReader extends OutputStream {
    private static final int MAX_HEADER_BYTES = 4200;
    private static final Pattern HEADER = Pattern.compile("(\\d{1,18}) (\\d{1,18}) (\\d{1,18}) (\\d{1,18}) ([^\0]+)\0");

    record Header(long start, long size, long gapStart, long gapEnd, String directory) {
        boolean dropped(long offset) {
            return offset >= gapStart && offset < gapEnd;
        }
    }

    /** Is told the offset at which the bytes begin, before any is passed on, and says whether they are wanted. */
    @FunctionalInterface
    interface Start {
        boolean accept(long offset) throws IOException;
    }

    private final String id;
    private final long offset;
    private final long end;
    private final Start onStart;
    private final OutputStream target;
    private final ByteArrayOutputStream headerBytes = new ByteArrayOutputStream();
    private @Nullable Header header;
    private boolean wanted;
    private long received;

    PartReader(String id, long offset, long end, OutputStream target, Start onStart) {
        this.id = id;
        this.offset = offset;
        this.end = end;
        this.onStart = onStart;
        this.target = target;
    }

    Header header() {
        if (header == null) {
            throw changed(id);
        }
        return header;
    }

    /** The offset after the last byte that was passed on. */
    long next() {
        return wanted ? header().start() + received : offset;
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int from, int length) throws IOException {
        int at = from;
        while (header == null && at < from + length) {
            headerBytes.write(bytes[at]);
            if (bytes[at++] == 0 || headerBytes.size() > MAX_HEADER_BYTES) {
                readHeader();
            }
        }
        int count = from + length - at;
        if (count > 0) {
            received += count;
            if (header().start() + received > Math.min(end, header().size())) {
                throw changed(id);
            }
            if (wanted) {
                target.write(bytes, at, count);
            }
        }
    }

    private void readHeader() throws IOException {
        Matcher fields = HEADER.matcher(headerBytes.toString(UTF_8));
        if (!fields.matches() || Long.parseLong(fields.group(1)) < offset) {
            throw changed(id);
        }
        header = new Header(
                Long.parseLong(fields.group(1)),
                Long.parseLong(fields.group(2)),
                Long.parseLong(fields.group(3)),
                Long.parseLong(fields.group(4)),
                fields.group(5));
        wanted = onStart.accept(header.start());
    }

    static MikanException changed(String id) {
        return new MikanException(
                Kind.UNAVAILABLE, "The files of job " + id + " were changed in the sandbox. Start it again.");
    }
}
