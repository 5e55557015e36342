package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds secret keys in bytes that a guest may have chosen, such as a file that it has stored at the host. In a
 * {@code String} here, each char is one byte.
 *
 * <p>A search that took longer over a near guess would give a key away letter by letter. So this one goes by the keys'
 * alphabet, which is one of three fixed ones, and skips whatever is no word of it. Within a word that is long enough, it
 * compares rolling hashes.
 */
final class KeySearch {
    /** That of tokens and Base64, that of any header's value, and all bytes. The first that holds the keys is used. */
    private static final List<boolean[]> ALPHABETS =
            List.of(alphabet("[\\w+/=.~-]"), alphabet("[^\\r\\n\\x00]"), alphabet("(?s)."));

    private final long base = ThreadLocalRandom.current().nextLong() | 1;
    private final boolean[] isLetter;

    /** Longest first. */
    private final Key[] keys;

    private final int shortest;
    private final int longest;

    /** {@code power} is the base to the key's length. */
    private record Key(String text, ByteBuffer bytes, long hash, long power) {
        /** Whether its first {@code count} bytes are at this place. */
        boolean beginsAt(ByteBuffer in, int at, int count) {
            return in.slice(at, count).equals(bytes.slice(0, count));
        }
    }

    record Match(int start, String key) {
        int end() {
            return start + key.length();
        }
    }

    /** An empty key is left out. */
    KeySearch(Collection<String> texts) {
        keys = texts.stream()
                .filter(text -> !text.isEmpty())
                .sorted(Comparator.comparingInt(String::length).reversed())
                .map(this::key)
                .toArray(Key[]::new);
        longest = keys.length == 0 ? 1 : keys[0].text.length();
        shortest = keys.length == 0 ? Integer.MAX_VALUE : keys[keys.length - 1].text.length();
        isLetter = ALPHABETS.stream()
                .filter(letters -> texts.stream().flatMapToInt(String::chars).allMatch(c -> letters[c]))
                .findFirst()
                .orElseThrow();
    }

    private static boolean[] alphabet(String letter) {
        Pattern pattern = Pattern.compile(letter);
        var letters = new boolean[256];
        for (char c = 0; c < letters.length; c++) {
            letters[c] = pattern.matcher(String.valueOf(c)).matches();
        }
        return letters;
    }

    private Key key(String text) {
        byte[] bytes = text.getBytes(ISO_8859_1);
        long hash = 0;
        long power = 1;
        for (byte next : bytes) {
            hash = hash * base + next;
            power *= base;
        }
        return new Key(text, ByteBuffer.wrap(bytes), hash, power);
    }

    /** No key that starts before this place can go on beyond the bytes. It tells nothing of a key's letters. */
    int startOfLastWord(ByteBuffer bytes) {
        int start = bytes.limit();
        while (start > 0 && bytes.limit() - start < longest - 1 && isLetter[bytes.get(start - 1) & 0xff]) {
            start--;
        }
        return start;
    }

    /** The first place from which the rest of the bytes are a key's start but not all of it, or else their end. */
    int startOfUnfinishedKey(ByteBuffer bytes) {
        int size = bytes.limit();
        int first = size;
        for (Key key : keys) {
            for (int at = Math.max(0, size - key.text.length() + 1); at < first; at++) {
                if (key.beginsAt(bytes, at, size - at)) {
                    first = at;
                }
            }
        }
        return first;
    }

    Scan scan(ByteBuffer bytes) {
        return new Scan(bytes);
    }

    /** One pass over some bytes. Its calls must move forward. */
    final class Scan {
        private final ByteBuffer bytes;

        /** From the place that is searched up to here, the bytes are known to be letters. */
        private int lettersEnd;

        /** A ring of the running hash at each place, up to {@link #hashedEnd}. */
        private long @Nullable [] hashes;

        private int hashedEnd;

        private Scan(ByteBuffer bytes) {
            this.bytes = bytes;
        }

        /** The first whole key that starts at or after {@code from} and before {@code before}. */
        @Nullable
        Match find(int from, int before) {
            int lastStart = Math.min(before - 1, bytes.limit() - shortest);
            int at = from;
            while (at <= lastStart) {
                int known = Math.max(at, lettersEnd);
                lettersEnd = at + shortest;
                int wordStart = lettersEnd;
                while (wordStart > known && isLetter[bytes.get(wordStart - 1) & 0xff]) {
                    wordStart--;
                }
                if (wordStart > known) {
                    at = wordStart;
                    continue;
                }
                for (Key key : keys) {
                    if (isAt(key, at)) {
                        return new Match(at, key.text);
                    }
                }
                at++;
            }
            return null;
        }

        private boolean isAt(Key key, int at) {
            int length = key.text.length();
            if (length > bytes.limit() - at) {
                return false;
            }
            if (hashes == null) {
                hashes = new long[2 * Integer.highestOneBit(Math.min(longest, bytes.limit()))];
            }
            int mask = hashes.length - 1;
            // After a skip, any starting value will do: it cancels out below.
            for (hashedEnd = Math.max(hashedEnd, at); hashedEnd < at + length; hashedEnd++) {
                hashes[(hashedEnd + 1) & mask] = hashes[hashedEnd & mask] * base + bytes.get(hashedEnd);
            }
            return hashes[(at + length) & mask] - hashes[at & mask] * key.power == key.hash
                    && key.beginsAt(bytes, at, length);
        }
    }
}
