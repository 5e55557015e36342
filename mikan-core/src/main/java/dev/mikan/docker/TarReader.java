package dev.mikan.docker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads the archives that engines write: ustar, with PAX or GNU records for long names. */
final class TarReader {
    private static final int BLOCK = 512;
    private static final int LONGEST_RECORD = 1 << 20;

    enum Type {
        FILE,
        HARD_LINK,
        SYMBOLIC_LINK,
        DIRECTORY,
        OTHER
    }

    record Entry(String name, Type type, int mode, long size, long modifiedSeconds, String link) {}

    private final InputStream in;
    private long unread;
    private long padding;

    TarReader(InputStream in) {
        this.in = in;
    }

    /** Moves to the next entry, if there is one. */
    Optional<Entry> next() throws IOException {
        var extended = new HashMap<String, String>();
        while (true) {
            copyTo(OutputStream.nullOutputStream());
            byte[] header = in.readNBytes(BLOCK);
            if (header.length == 0 || Arrays.equals(header, new byte[BLOCK])) {
                return Optional.empty();
            }
            if (header.length < BLOCK) {
                throw new EOFException("the archive is cut short");
            }
            expect(number(header, 124, 12));
            switch (header[156]) {
                case 'x' -> readPax(record(), extended);
                case 'L' -> extended.put("path", text(record(), 0, LONGEST_RECORD));
                case 'K' -> extended.put("linkpath", text(record(), 0, LONGEST_RECORD));
                default -> {
                    return Optional.of(entry(header, extended));
                }
            }
        }
    }

    private Entry entry(byte[] header, Map<String, String> extended) throws IOException {
        String size = extended.get("size");
        if (size != null) {
            expect(parse(size, 10));
        }
        String prefix = text(header, 257, 6).equals("ustar") ? text(header, 345, 155) : "";
        Type type = switch (header[156]) {
            case 0, '0', '7' -> Type.FILE;
            case '1' -> Type.HARD_LINK;
            case '2' -> Type.SYMBOLIC_LINK;
            case '5' -> Type.DIRECTORY;
            default -> Type.OTHER;
        };
        return new Entry(
                extended.getOrDefault("path", (prefix.isEmpty() ? "" : prefix + "/") + text(header, 0, 100)),
                type,
                (int) number(header, 100, 8),
                unread,
                number(header, 136, 12),
                extended.getOrDefault("linkpath", text(header, 157, 100)));
    }

    /** Copies what is left of the current entry's content. */
    void copyTo(OutputStream out) throws IOException {
        byte[] buffer = new byte[(int) Math.min(unread, 64 << 10)];
        while (unread > 0) {
            int count = in.read(buffer, 0, (int) Math.min(unread, buffer.length));
            if (count < 0) {
                throw new EOFException("the archive is cut short");
            }
            out.write(buffer, 0, count);
            unread -= count;
        }
        in.skipNBytes(padding);
        padding = 0;
    }

    /** The content of an entry that must be small. */
    byte[] record() throws IOException {
        if (unread > LONGEST_RECORD) {
            throw new IOException("an entry of the archive is longer than " + LONGEST_RECORD + " bytes");
        }
        var content = new ByteArrayOutputStream();
        copyTo(content);
        return content.toByteArray();
    }

    private void expect(long size) throws IOException {
        if (size < 0) {
            throw malformed();
        }
        unread = size;
        padding = -size & (BLOCK - 1);
    }

    /** Each record is its own length in decimal, a space, {@code NAME=VALUE} and a newline. */
    private static void readPax(byte[] records, Map<String, String> extended) throws IOException {
        String bytes = new String(records, ISO_8859_1);
        for (int at = 0; at < records.length; ) {
            int space = bytes.indexOf(' ', at);
            long end = space < 0 ? -1 : at + parse(bytes.substring(at, space), 10);
            if (end <= space + 1 || end > records.length) {
                throw malformed();
            }
            String[] pair = new String(records, space + 1, (int) end - space - 2, UTF_8).split("=", 2);
            if (pair.length == 2 && List.of("path", "linkpath", "size").contains(pair[0])) {
                extended.put(pair[0], pair[1]);
            }
            at = (int) end;
        }
    }

    private static String text(byte[] bytes, int offset, int width) {
        int end = offset;
        while (end < Math.min(bytes.length, offset + width) && bytes[end] != 0) {
            end++;
        }
        return new String(bytes, offset, end - offset, UTF_8);
    }

    /** Octal, or binary after a first byte with its top bit set. */
    private static long number(byte[] header, int offset, int width) throws IOException {
        if (header[offset] < 0) {
            return ByteBuffer.wrap(header).getLong(offset + width - Long.BYTES);
        }
        String digits = text(header, offset, width).strip();
        return digits.isEmpty() ? 0 : parse(digits, 8);
    }

    private static long parse(String digits, int radix) throws IOException {
        try {
            return Long.parseLong(digits, radix);
        } catch (NumberFormatException e) {
            throw malformed();
        }
    }

    private static IOException malformed() {
        return new IOException("the archive is malformed");
    }
}
