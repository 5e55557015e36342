package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.gateway.http.KeySearch.Match;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;

/**
 * Replaces several byte strings at once, in a text or in a stream. In a {@code String} here, each char is one byte.
 *
 * <p>The match that starts first wins, and of those the longest. What was put in is not searched again. A stream gives the
 * same bytes however it is cut.
 */
final class Replacements {
    private static final byte[] NOTHING = {};

    private final Map<String, String> pairs;
    private final KeySearch keys;

    /** Replaces each key with its value. An empty key is left out. */
    Replacements(Map<String, String> pairs) {
        this.pairs = Map.copyOf(pairs);
        keys = new KeySearch(pairs.keySet());
    }

    /** Whether no replacement changes a length. */
    boolean keepsLength() {
        return pairs.entrySet().stream()
                .allMatch(pair -> pair.getKey().isEmpty()
                        || pair.getKey().length() == pair.getValue().length());
    }

    String replace(String text) {
        return replace(text, found -> {});
    }

    /** Tells {@code onMatch} each key that is found, before it is replaced. */
    String replace(String text, Consumer<String> onMatch) {
        KeySearch.Scan scan = keys.scan(ByteBuffer.wrap(text.getBytes(ISO_8859_1)));
        var result = new StringBuilder();
        int done = 0;
        for (Match match; (match = scan.find(done, text.length())) != null; done = match.end()) {
            onMatch.accept(match.key());
            result.append(text, done, match.start()).append(pairs.get(match.key()));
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
         * Takes over a piece of the body, and gives what can be sent on now. It holds back the word that the piece ends
         * in, whether or not that begins a key.
         *
         * @param last whether no key can go on beyond this piece, so that nothing is held back
         */
        ByteBuf next(ByteBuf piece, boolean last) {
            return pass(piece, last ? ByteBuffer::remaining : keys::startOfLastWord);
        }

        /** Gives what is held back, except for an end that really begins a key. */
        ByteBuf release() {
            return pass(Unpooled.EMPTY_BUFFER, keys::startOfUnfinishedKey);
        }

        boolean holdsBytes() {
            return held.length > 0;
        }

        /** {@code startOfHeld} is given the bytes that are not yet replaced. */
        private ByteBuf pass(ByteBuf piece, ToIntFunction<ByteBuffer> startOfHeld) {
            ByteBuf in = held.length == 0 ? piece : afterHeld(piece);
            int size = in.readableBytes();
            if (size == 0) {
                return in;
            }
            ByteBuffer bytes = in.nioBuffer().slice();
            KeySearch.Scan scan = keys.scan(bytes);
            int first = in.readerIndex();
            int done = 0;
            int undecided = startOfHeld.applyAsInt(bytes);
            ByteBuf out = null;
            for (Match match; (match = scan.find(done, undecided)) != null; ) {
                out = out == null ? Unpooled.buffer(size) : out;
                out.writeBytes(in, first + done, match.start() - done)
                        .writeCharSequence(pairs.get(match.key()), ISO_8859_1);
                done = match.end();
                if (done > undecided) {
                    undecided = done + startOfHeld.applyAsInt(bytes.slice(done, size - done));
                }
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
}
