package dev.mikan.transfer;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.text.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes an untrusted tar stream apart as it arrives. It reads ustar, GNU's long names and pax headers. */
final class TarReader extends OutputStream {
    private static final int LONGEST_EXTENSION = 64 << 10;
    private static final Pattern PAX_RECORD = Pattern.compile("([1-9]\\d{0,5}) ([^=]+)=");
    private static final char PAX = 'x';
    private static final char PAX_GLOBAL = 'g';

    private final Unpacker unpacker;
    /** A header, or the content of an extension, while it is incomplete. */
    private final ByteArrayOutputStream gathered = new ByteArrayOutputStream();
    /** What extensions have said about the next entry, by pax's keywords. */
    private final Map<String, String> overrides = new HashMap<>();

    private Part part = Part.HEADER;
    private long left = TarEntry.BLOCK;
    private int padding;
    private char extension;
    private volatile @Nullable MikanException failure;

    private enum Part {
        HEADER,
        EXTENSION,
        CONTENT,
        PADDING,
        END
    }

    TarReader(Unpacker unpacker) {
        this.unpacker = unpacker;
    }

    /** Why writing failed, which says more than the command that it cut off. */
    Optional<MikanException> failure() {
        return Optional.ofNullable(failure);
    }

    synchronized void checkWhole() {
        if (part != Part.END) {
            throw failure().orElseGet(() -> damaged(new IOException("it ends too early")));
        }
    }

    @Override
    public void write(int oneByte) throws IOException {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
        try {
            for (int done = 0; done < length && part != Part.END && failure == null; ) {
                int count = (int) Math.min(length - done, left);
                if (part == Part.CONTENT) {
                    unpacker.content(bytes, offset + done, count);
                } else if (part != Part.PADDING) {
                    gathered.write(bytes, offset + done, count);
                }
                done += count;
                left -= count;
                while (left == 0) {
                    nextPart();
                }
            }
        } catch (IOException e) {
            failure = damaged(e);
        } catch (MikanException e) {
            failure = e;
        }
        if (failure != null) {
            throw new IOException(failure);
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
                unpacker.end();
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
            unpacker.begin(new TarEntry(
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

    private static MikanException damaged(IOException cause) {
        return new MikanException(
                Kind.UNAVAILABLE,
                "Could not pull, because the sandbox's archive cannot be read: " + Text.reason(cause)
                        + ". Check its tar.",
                cause);
    }
}
