package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.SecretMask;
import dev.mikan.internal.util.BytePattern;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Replaces each stored value of eight characters or more with {@code [masked NAME]}. Values that overlap get one label.
 * {@link PlainSettings} are left as they are. A stream holds back only the bytes that could still turn out to be the
 * start of a value.
 *
 * <p>A flush passes on what is held back only for a bound value. Commands must not learn such a value, and a reader who
 * saw which guesses are held back could find it out letter by letter.
 */
final class ValueMask implements SecretMask {
    private static final int MIN_SECRET_LENGTH = 8;
    private static final int CHUNK_BYTES = 1 << 16;

    private final List<Secret> secrets = new ArrayList<>();
    private final boolean[] firstBytes = new boolean[256];

    ValueMask(Map<String, String> variables, Map<String, String> files) {
        this(variables, files, List.of());
    }

    /** Each goes from a name to its text. */
    ValueMask(Map<String, String> variables, Map<String, String> files, List<Map.Entry<String, String>> bound) {
        bound.forEach(entry -> add(entry.getKey(), entry.getValue(), true));
        variables.forEach((name, value) -> {
            if (!PlainSettings.isPlain(name, value.strip())) {
                add(name, value, false);
            }
        });
        files.forEach((name, text) -> add(name, text, false));
    }

    private void add(String name, String value, boolean bound) {
        // Commands often drop a final newline, so match the value without its surrounding white space.
        String trimmed = value.strip().length() >= MIN_SECRET_LENGTH ? value.strip() : value;
        if (trimmed.codePointCount(0, trimmed.length()) >= MIN_SECRET_LENGTH) {
            byte[] bytes = trimmed.getBytes(UTF_8);
            secrets.add(new Secret("[masked " + name + "]", trimmed, new BytePattern(bytes), bound));
            firstBytes[bytes[0] & 0xff] = true;
        }
    }

    @Override
    public String apply(String text) {
        if (secrets.isEmpty()) {
            return text;
        }
        var masked = new ByteArrayOutputStream();
        try (OutputStream out = wrap(masked)) {
            out.write(text.getBytes(UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return masked.toString(UTF_8);
    }

    @Override
    public Set<String> labels() {
        return secrets.stream().map(Secret::label).collect(Collectors.toUnmodifiableSet());
    }

    @Override
    public int longestValue() {
        return secrets.stream()
                .mapToInt(secret -> secret.value().length())
                .max()
                .orElse(0);
    }

    @Override
    public Masking wrap(OutputStream target) {
        return wrap(target, (label, start, end, value) -> {});
    }

    @Override
    public Masking wrap(OutputStream target, Listener listener) {
        return new MaskingStream(target, listener);
    }

    private record Secret(String label, String text, BytePattern value, boolean bound) {
        @Override
        public String toString() {
            return label;
        }
    }

    /** A range of the stream to mask, by offsets from its start. */
    private record Match(long start, long end, Secret secret) {}

    private final class MaskingStream extends Masking {
        private final OutputStream target;
        private final int[] matched = new int[secrets.size()];
        private final Deque<Match> matches = new ArrayDeque<>();
        private final Listener listener;

        /** The bytes from {@link #written} up to {@link #scanned}. */
        private byte[] held = new byte[0];

        private long written;
        private long scanned;
        private int longestPartialMatch;

        MaskingStream(OutputStream target, Listener listener) {
            this.target = target;
            this.listener = listener;
        }

        @Override
        public int held() {
            Match next = matches.peekFirst();
            // Once its label is written, a value does not count as held: read again, its tail alone would not match.
            return (int) (scanned - (next != null && next.start() < written ? next.end() : written));
        }

        @Override
        public void write(int b) throws IOException {
            write(new byte[] {(byte) b}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            Objects.checkFromIndexSize(offset, length, bytes.length);
            if (secrets.isEmpty()) {
                target.write(bytes, offset, length);
                return;
            }
            for (int done = 0; done < length; ) {
                int size = Math.min(CHUNK_BYTES, length - done);
                int from = held.length;
                held = Arrays.copyOf(held, from + size);
                System.arraycopy(bytes, offset + done, held, from, size);
                for (int i = from; i < held.length; i++) {
                    scan(held[i]);
                }
                writeUpTo(scanned - longestPartialMatch);
                done += size;
            }
        }

        private void scan(byte next) {
            scanned++;
            if (longestPartialMatch == 0 && !firstBytes[next & 0xff]) {
                return;
            }
            longestPartialMatch = 0;
            for (int i = 0; i < matched.length; i++) {
                Secret secret = secrets.get(i);
                int length = secret.value().advance(matched[i], next);
                if (length == secret.value().length()) {
                    // A flush may have passed on its start.
                    addMatch(new Match(Math.max(written, scanned - length), scanned, secret));
                }
                matched[i] = secret.value().partialMatch(length);
                longestPartialMatch = Math.max(longestPartialMatch, matched[i]);
            }
        }

        private void addMatch(Match found) {
            Match merged = found;
            while (!matches.isEmpty() && matches.getLast().end() > merged.start()) {
                Match earlier = matches.removeLast();
                if (earlier.start() < merged.start()) {
                    merged = new Match(earlier.start(), merged.end(), earlier.secret());
                }
            }
            matches.addLast(merged);
        }

        /** Writes the bytes before {@code limit}. No partial match begins before there. */
        private void writeUpTo(long limit) throws IOException {
            long base = written;
            while (written < limit) {
                Match next = matches.peekFirst();
                if (next == null || written < next.start()) {
                    long end = next == null ? limit : Math.min(limit, next.start());
                    target.write(held, (int) (written - base), (int) (end - written));
                    written = end;
                } else {
                    if (written == next.start()) {
                        target.write(next.secret().label().getBytes(UTF_8));
                    }
                    written = Math.min(limit, next.end());
                    if (written == next.end()) {
                        report(matches.removeFirst());
                    }
                }
            }
            held = Arrays.copyOfRange(held, (int) (written - base), held.length);
        }

        private void report(Match match) {
            Secret secret = match.secret();
            boolean alone = match.end() - match.start() == secret.value().length();
            listener.masked(
                    secret.label(), match.start(), match.end(), alone ? Optional.of(secret.text()) : Optional.empty());
        }

        @Override
        public void flush() throws IOException {
            int kept = 0;
            for (int i = 0; i < matched.length; i++) {
                kept = secrets.get(i).bound() ? kept : Math.max(kept, matched[i]);
            }
            writeUpTo(scanned - kept);
            target.flush();
        }

        @Override
        public void close() throws IOException {
            try (target) {
                writeUpTo(scanned);
            }
        }
    }
}
