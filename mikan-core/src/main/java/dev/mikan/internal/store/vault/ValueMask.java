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
import java.util.stream.Stream;

/**
 * Replaces each stored value of eight characters or more with {@code [masked NAME]}. Values that overlap get one label.
 * {@link PlainSettings} are left as they are. A stream holds back only the bytes that could still turn out to be the
 * start of a value.
 *
 * <p>Commands must not learn a bound value, and one who saw which guesses are held back, or take longer, could find it out
 * letter by letter. So for those a stream holds back a fixed number of bytes, whatever they are, until it is flushed.
 */
final class ValueMask implements SecretMask {
    private static final int MIN_SECRET_LENGTH = 8;
    private static final int CHUNK_BYTES = 1 << 16;

    private final List<Secret> secrets = new ArrayList<>();
    private final boolean[] firstBytes = new boolean[256];
    private final List<Secret> boundSecrets = new ArrayList<>();
    private final WholeValueFinder.Values boundValues;

    ValueMask(Map<String, String> variables, Map<String, String> files) {
        this(variables, files, List.of());
    }

    /** Each goes from a name to its text. */
    ValueMask(Map<String, String> variables, Map<String, String> files, List<Map.Entry<String, String>> bound) {
        bound.forEach(entry -> secret(entry.getKey(), entry.getValue()).ifPresent(boundSecrets::add));
        boundValues = new WholeValueFinder.Values(boundSecrets.stream()
                .map(secret -> secret.text().getBytes(UTF_8))
                .toList());
        variables.forEach((name, value) -> {
            if (!PlainSettings.isPlain(name, value.strip())) {
                add(name, value);
            }
        });
        files.forEach(this::add);
    }

    private void add(String name, String value) {
        secret(name, value).ifPresent(secret -> {
            secrets.add(secret);
            firstBytes[secret.text().getBytes(UTF_8)[0] & 0xff] = true;
        });
    }

    private static Optional<Secret> secret(String name, String value) {
        // Commands often drop a final newline, so match the value without its surrounding white space.
        String trimmed = value.strip().length() >= MIN_SECRET_LENGTH ? value.strip() : value;
        return trimmed.codePointCount(0, trimmed.length()) < MIN_SECRET_LENGTH
                ? Optional.empty()
                : Optional.of(new Secret("[masked " + name + "]", trimmed, new BytePattern(trimmed.getBytes(UTF_8))));
    }

    private boolean isEmpty() {
        return secrets.isEmpty() && boundSecrets.isEmpty();
    }

    private Stream<Secret> all() {
        return Stream.concat(boundSecrets.stream(), secrets.stream());
    }

    @Override
    public String apply(String text) {
        if (isEmpty()) {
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
        return all().map(Secret::label).collect(Collectors.toUnmodifiableSet());
    }

    @Override
    public int longestValue() {
        return all().mapToInt(secret -> secret.value().length()).max().orElse(0);
    }

    @Override
    public Masking wrap(OutputStream target) {
        return wrap(target, (label, start, end, value) -> {});
    }

    @Override
    public Masking wrap(OutputStream target, Listener listener) {
        return new MaskingStream(target, listener);
    }

    private record Secret(String label, String text, BytePattern value) {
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

        private final WholeValueFinder boundFinder = new WholeValueFinder(boundValues, this::addBoundMatch);

        /** The bytes from {@link #heldStart}, which is not after {@link #written}, up to {@link #scanned}. */
        private byte[] held = new byte[0];

        private long heldStart;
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
            if (isEmpty()) {
                target.write(bytes, offset, length);
                return;
            }
            for (int done = 0; done < length; ) {
                int size = Math.min(CHUNK_BYTES, length - done);
                makeRoom(size);
                int from = (int) (scanned - heldStart);
                System.arraycopy(bytes, offset + done, held, from, size);
                for (int i = from; i < from + size; i++) {
                    scan(held[i]);
                }
                writeUpTo(scanned - Math.max(longestPartialMatch, boundValues.longest() - 1));
                done += size;
            }
        }

        /** It leaves as much room again as it moves, so that small writes do not copy a long value's worth each. */
        private void makeRoom(int size) {
            if (scanned - heldStart + size > held.length) {
                int from = (int) (written - heldStart);
                held = Arrays.copyOfRange(held, from, from + 2 * (int) (scanned - written) + size);
                heldStart = written;
            }
        }

        private void scan(byte next) {
            scanned++;
            if (boundValues.longest() > 0) {
                boundFinder.add(next);
            }
            if (longestPartialMatch == 0 && !firstBytes[next & 0xff]) {
                return;
            }
            longestPartialMatch = 0;
            for (int i = 0; i < matched.length; i++) {
                Secret secret = secrets.get(i);
                int length = secret.value().advance(matched[i], next);
                if (length == secret.value().length()) {
                    addMatch(new Match(scanned - length, scanned, secret));
                }
                matched[i] = secret.value().partialMatch(length);
                longestPartialMatch = Math.max(longestPartialMatch, matched[i]);
            }
        }

        private void addBoundMatch(int index) {
            Secret secret = boundSecrets.get(index);
            // A flush may have passed on its start.
            addMatch(new Match(Math.max(written, scanned - secret.value().length()), scanned, secret));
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
            while (written < limit) {
                Match next = matches.peekFirst();
                if (next == null || written < next.start()) {
                    long end = next == null ? limit : Math.min(limit, next.start());
                    target.write(held, (int) (written - heldStart), (int) (end - written));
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
        }

        private void report(Match match) {
            Secret secret = match.secret();
            boolean alone = match.end() - match.start() == secret.value().length();
            listener.masked(
                    secret.label(), match.start(), match.end(), alone ? Optional.of(secret.text()) : Optional.empty());
        }

        @Override
        public void flush() throws IOException {
            writeUpTo(scanned - longestPartialMatch);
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
