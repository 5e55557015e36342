package dev.mikan.internal.util.tar;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Takes an untrusted tar stream apart as it arrives. It reads ustar, GNU's long names and pax headers. */
public final class TarReader extends OutputStream {
    private static final int LONGEST_EXTENSION = 64 << 10;
    private static final Pattern PAX_RECORD = Pattern.compile("([1-9]\\d{0,5}) ([^=]+)=");
    private static final char PAX = 'x';
    private static final char PAX_GLOBAL = 'g';

    private final Entries entries;
    /** A header, or the content of an extension, while it is incomplete. */
    private final ByteArrayOutputStream gathered = new ByteArrayOutputStream();
    /** What extensions have said about the next entry, by pax's keywords. */
    private final Map<String, String> overrides = new HashMap<>();

    private Part part = Part.HEADER;
    private long left = TarEntry.BLOCK;
    private int padding;
    private char extension;

    /** Is told of each entry in turn: its header, its content in pieces, and its end. */
    public interface Entries {
        void begin(TarEntry entry) throws IOException;

        default void content(byte[] bytes, int offset, int length) throws IOException {}

        default void end() throws IOException {}
    }

    private enum Part {
        HEADER,
        EXTENSION,
        CONTENT,
        PADDING,
        END
    }

    public TarReader(Entries entries) {
        this.entries = entries;
    }

    /** Reads up to the content of the archive's first entry, and not a byte further. */
    public static TarEntry first(InputStream archive) throws IOException {
        var found = new ArrayList<TarEntry>();
        var reader = new TarReader(found::add);
        while (found.isEmpty()) {
            byte[] block = archive.readNBytes(TarEntry.BLOCK);
            if (block.length < TarEntry.BLOCK || reader.part == Part.END) {
                throw cutShort();
            }
            reader.write(block);
        }
        return found.getFirst();
    }

    /** Throws unless the mark at the archive's end has arrived. */
    public void checkWhole() throws IOException {
        if (part != Part.END) {
            throw cutShort();
        }
    }

    @Override
    public void write(int oneByte) throws IOException {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    /** After a failure the reader is of no further use. */
    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int done = 0; done < length && part != Part.END; ) {
            int count = (int) Math.min(length - done, left);
            if (part == Part.CONTENT) {
                entries.content(bytes, offset + done, count);
            } else if (part != Part.PADDING) {
                gathered.write(bytes, offset + done, count);
            }
            done += count;
            left -= count;
            while (left == 0) {
                nextPart();
            }
        }
    }

    private void nextPart() throws IOException {
        byte[] bytes = gathered.toByteArray();
        gathered.reset();
        switch (part) {
            case HEADER -> {
                if (Arrays.equals(bytes, new byte[TarEntry.BLOCK])) {
                    expect(Part.END, Long.MAX_VALUE);
                } else {
                    begin(TarEntry.decode(bytes));
                }
            }
            case EXTENSION -> {
                extend(bytes);
                expect(Part.PADDING, padding);
            }
            case CONTENT -> {
                entries.end();
                expect(Part.PADDING, padding);
            }
            case PADDING, END -> expect(Part.HEADER, TarEntry.BLOCK);
        }
    }

    private void begin(TarEntry header) throws IOException {
        long size = header.size();
        if (List.of(TarEntry.LONG_NAME, TarEntry.LONG_LINK, PAX, PAX_GLOBAL).contains(header.type())) {
            if (size > LONGEST_EXTENSION) {
                throw new IOException("a name or header is over the limit of 64 KiB");
            }
            extension = header.type();
            expect(Part.EXTENSION, size);
        } else {
            size = overrides.containsKey("size") ? Long.parseLong(overrides.get("size")) : size;
            entries.begin(new TarEntry(
                    overrides.getOrDefault("path", header.name()),
                    header.type(),
                    header.mode(),
                    size,
                    header.modified(),
                    overrides.getOrDefault("linkpath", header.link())));
            overrides.clear();
            expect(Part.CONTENT, size);
        }
        padding = TarEntry.padding(size);
    }

    private void extend(byte[] bytes) throws IOException {
        if (extension == PAX) {
            readPax(bytes);
        } else if (extension != PAX_GLOBAL) {
            overrides.put(extension == TarEntry.LONG_NAME ? "path" : "linkpath", TarEntry.text(bytes, 0, bytes.length));
        }
    }

    /** Each record is {@code LENGTH KEY=VALUE} and a newline, where the length counts all of it. */
    private void readPax(byte[] bytes) throws IOException {
        Matcher record = PAX_RECORD.matcher(new String(bytes, ISO_8859_1));
        for (int start = 0; start < bytes.length; ) {
            int end = record.region(start, bytes.length).lookingAt() ? start + Integer.parseInt(record.group(1)) : -1;
            if (end < 0 || end <= record.end() || end > bytes.length) {
                throw new IOException("a pax header is malformed");
            }
            String key = record.group(2);
            String value = TarEntry.text(bytes, record.end(), end - 1 - record.end());
            if (key.startsWith("GNU.sparse.") || (key.equals("size") && !value.matches("\\d{1,18}"))) {
                throw new IOException("it holds a sparse file or a malformed size");
            }
            if (List.of("path", "linkpath", "size").contains(key)) {
                overrides.put(key, value);
            }
            start = end;
        }
    }

    private void expect(Part next, long bytes) {
        part = next;
        left = bytes;
    }

    private static IOException cutShort() {
        return new EOFException("the archive ends too early");
    }
}
