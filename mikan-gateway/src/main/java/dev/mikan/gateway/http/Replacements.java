package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Replaces several byte strings at once, in a text or in a stream. In a {@code String} here, each char is one byte.
 *
 * <p>The match that starts first wins, and of those the longest. What was put in is not searched again. A stream gives the
 * same bytes however it is cut, and holds back only an end that could be the start of a match.
 *
 * <p>The search is Horspool's, on pairs of bytes: the last pair under a window says how far the window can move without
 * passing a match. For a token of 40 bytes it reads about one byte in twenty.
 */
final class Replacements {
    private static final int TABLE_BITS = 11;
    private static final byte[] NOTHING = {};

    /** Longest first. */
    private final Rule[] rules;

    private final int window;
    private final byte[] skips = new byte[1 << TABLE_BITS];

    private static final class Rule {
        final String text;
        final ByteBuffer from;
        final String to;

        Rule(Map.Entry<String, String> entry) {
            text = entry.getKey();
            from = ByteBuffer.wrap(text.getBytes(ISO_8859_1));
            to = entry.getValue();
        }

        int length() {
            return text.length();
        }

        /** Whether its first {@code count} bytes are at this place. */
        boolean beginsAt(ByteBuffer bytes, int at, int count) {
            return bytes.get(at) == from.get(0) && bytes.slice(at, count).equals(from.slice(0, count));
        }
    }

    private record Match(int start, Rule rule) {
        int end() {
            return start + rule.length();
        }
    }

    /** Replaces each key with its value. An empty key is left out. */
    Replacements(Map<String, String> pairs) {
        rules = pairs.entrySet().stream()
                .filter(pair -> !pair.getKey().isEmpty())
                .map(Rule::new)
                .sorted(Comparator.comparingInt(Rule::length).reversed())
                .toArray(Rule[]::new);
        window = rules.length == 0 ? 1 : Math.min(rules[rules.length - 1].length(), Byte.MAX_VALUE);
        Arrays.fill(skips, (byte) (window - 1));
        for (Rule rule : rules) {
            for (int at = 0; at <= window - 2; at++) {
                int slot = slot(rule.from, at);
                skips[slot] = (byte) Math.min(skips[slot], window - 2 - at);
            }
        }
    }

    /** Whether no replacement changes a length. */
    boolean keepsLength() {
        return Arrays.stream(rules).allMatch(rule -> rule.length() == rule.to.length());
    }

    String replace(String text) {
        return replace(text, found -> {});
    }

    /** Tells {@code onMatch} each key that is found, before it is replaced. */
    String replace(String text, Consumer<String> onMatch) {
        if (rules.length == 0 || text.length() < window) {
            return text;
        }
        ByteBuffer bytes = ByteBuffer.wrap(text.getBytes(ISO_8859_1));
        var result = new StringBuilder();
        int done = 0;
        for (Match match; (match = find(bytes, done, text.length())) != null; done = match.end()) {
            onMatch.accept(match.rule.text);
            result.append(text, done, match.start).append(match.rule.to);
        }
        return done == 0 ? text : result.append(text, done, text.length()).toString();
    }

    Stream newStream() {
        return new Stream();
    }

    /** One body. It holds no buffer that needs releasing. */
    final class Stream {
        private byte[] held = NOTHING;

        /**
         * Takes over a piece of the body, and gives what can be sent on now. With no match, that is the piece itself.
         *
         * @param last whether the body is whole with this piece, so that nothing is held back
         */
        ByteBuf next(ByteBuf piece, boolean last) {
            ByteBuf in = held.length == 0 ? piece : afterHeld(piece);
            int size = in.readableBytes();
            if (size == 0 || rules.length == 0) {
                return in;
            }
            ByteBuffer bytes = in.nioBuffer().slice();
            int first = in.readerIndex();
            int done = 0;
            int undecided = last ? size : firstUndecided(bytes, 0);
            ByteBuf out = null;
            for (Match match; (match = find(bytes, done, undecided)) != null; ) {
                out = out == null ? Unpooled.buffer(size) : out;
                out.writeBytes(in, first + done, match.start - done).writeCharSequence(match.rule.to, ISO_8859_1);
                done = match.end();
                undecided = done > undecided ? firstUndecided(bytes, done) : undecided;
            }
            held = undecided == size ? NOTHING : new byte[size - undecided];
            bytes.get(undecided, held);
            if (out == null) {
                return undecided == size ? in : in.slice(first, undecided);
            }
            out.writeBytes(in, first + done, undecided - done);
            in.release();
            return out;
        }

        private ByteBuf afterHeld(ByteBuf piece) {
            ByteBuf joined = Unpooled.buffer(held.length + piece.readableBytes())
                    .writeBytes(held)
                    .writeBytes(piece);
            piece.release();
            return joined;
        }
    }

    /** The first whole match that starts at or after {@code from} and before {@code before}. */
    private @Nullable Match find(ByteBuffer bytes, int from, int before) {
        int lastStart = Math.min(before - 1, bytes.limit() - window);
        for (int at = from; at <= lastStart; ) {
            int skip = window < 2 ? 0 : skips[slot(bytes, at + window - 2)];
            if (skip > 0) {
                at += skip;
                continue;
            }
            for (Rule rule : rules) {
                if (rule.length() <= bytes.limit() - at && rule.beginsAt(bytes, at, rule.length())) {
                    return new Match(at, rule);
                }
            }
            at++;
        }
        return null;
    }

    /** The first place from which the rest of the bytes are a key's start but not all of it, or else their end. */
    private int firstUndecided(ByteBuffer bytes, int from) {
        int size = bytes.limit();
        int first = size;
        for (Rule rule : rules) {
            for (int at = Math.max(from, size - rule.length() + 1); at < first; at++) {
                if (rule.beginsAt(bytes, at, size - at)) {
                    first = at;
                }
            }
        }
        return first;
    }

    private static int slot(ByteBuffer bytes, int at) {
        return (bytes.getShort(at) * 0x9E3779B1) >>> (Integer.SIZE - TABLE_BITS);
    }
}
