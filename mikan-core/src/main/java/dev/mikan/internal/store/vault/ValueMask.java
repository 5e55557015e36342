package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.SecretMask;
import dev.mikan.internal.util.Needle;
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

/** Replaces each stored value with {@code [masked NAME]}. Values that overlap are hidden as one. */
final class ValueMask implements SecretMask {
    private static final int SHORTEST = 8;
    private static final int CHUNK = 1 << 16;

    private final List<Secret> secrets = new ArrayList<>();
    private final boolean[] firstBytes = new boolean[256];

    /** Both maps go from a name to its text. */
    ValueMask(Map<String, String> variables, Map<String, String> files) {
        variables.forEach(this::add);
        files.forEach(this::add);
    }

    private void add(String name, String value) {
        // Commands drop a final newline so readily that the value must be known without it.
        String core = value.strip().length() >= SHORTEST ? value.strip() : value;
        if (core.codePointCount(0, core.length()) >= SHORTEST) {
            byte[] bytes = core.getBytes(UTF_8);
            secrets.add(new Secret(name, new Needle(bytes)));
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
    public Masking wrap(OutputStream target) {
        return new Search(target);
    }

    private record Secret(String name, Needle value) {}

    /** A stretch of the stream to hide, by offsets from its start. */
    private record Hidden(long start, long end, Secret secret) {}

    private final class Search extends Masking {
        private final OutputStream target;
        private final int[] matched = new int[secrets.size()];
        private final Deque<Hidden> hidden = new ArrayDeque<>();

        /** The bytes from {@link #passed} up to {@link #seen}. */
        private byte[] held = new byte[0];

        private long passed;
        private long seen;
        private int longestMatch;

        Search(OutputStream target) {
            this.target = target;
        }

        @Override
        public int held() {
            Hidden next = hidden.peekFirst();
            // A value whose label has gone out is not read again, since its tail alone would not be known.
            return (int) (seen - (next != null && next.start() < passed ? next.end() : passed));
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
                int size = Math.min(CHUNK, length - done);
                int from = held.length;
                held = Arrays.copyOf(held, from + size);
                System.arraycopy(bytes, offset + done, held, from, size);
                for (int i = from; i < held.length; i++) {
                    see(held[i]);
                }
                passOn(seen - longestMatch);
                done += size;
            }
        }

        private void see(byte next) {
            seen++;
            if (longestMatch == 0 && !firstBytes[next & 0xff]) {
                return;
            }
            longestMatch = 0;
            for (int i = 0; i < matched.length; i++) {
                Secret secret = secrets.get(i);
                int length = secret.value().advance(matched[i], next);
                if (length == secret.value().length()) {
                    hide(new Hidden(seen - length, seen, secret));
                }
                matched[i] = secret.value().open(length);
                longestMatch = Math.max(longestMatch, matched[i]);
            }
        }

        private void hide(Hidden found) {
            Hidden whole = found;
            while (!hidden.isEmpty() && hidden.getLast().end() > whole.start()) {
                Hidden earlier = hidden.removeLast();
                if (earlier.start() < whole.start()) {
                    whole = new Hidden(earlier.start(), whole.end(), earlier.secret());
                }
            }
            hidden.addLast(whole);
        }

        /** Writes all before {@code limit}, where no value that is still open can have begun. */
        private void passOn(long limit) throws IOException {
            long base = passed;
            while (passed < limit) {
                Hidden next = hidden.peekFirst();
                if (next == null || passed < next.start()) {
                    long end = next == null ? limit : Math.min(limit, next.start());
                    target.write(held, (int) (passed - base), (int) (end - passed));
                    passed = end;
                } else {
                    if (passed == next.start()) {
                        target.write(("[masked " + next.secret().name() + "]").getBytes(UTF_8));
                    }
                    passed = Math.min(limit, next.end());
                    if (passed == next.end()) {
                        hidden.removeFirst();
                    }
                }
            }
            held = Arrays.copyOfRange(held, (int) (passed - base), held.length);
        }

        @Override
        public void flush() throws IOException {
            target.flush();
        }

        @Override
        public void close() throws IOException {
            try (target) {
                passOn(seen);
            }
        }
    }
}
