package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Compares the search with the plainest one that could be written. Few letters make overlaps and near misses common. */
class ReplacementsTest {
    private static final String LETTERS = "ab\u00ff";

    @Test
    void everyWayToCutAShortBodyGivesTheSameBytes() {
        for (long seed = 0; seed < 200; seed++) {
            var random = new Random(seed);
            Map<String, String> pairs = pairs(random, 1, 5);
            String body = body(random, pairs, 10).substring(0, 10);
            for (int cuts = 0; cuts < 1 << (body.length() - 1); cuts++) {
                var pieces = new ArrayList<String>();
                int start = 0;
                for (int end = 1; end <= body.length(); end++) {
                    if (end == body.length() || (cuts & 1 << (end - 1)) != 0) {
                        pieces.add(body.substring(start, end));
                        start = end;
                    }
                }
                check(seed, pairs, pieces);
            }
        }
    }

    @Test
    void longValuesInBodiesThatAreCutAtRandomGiveTheSameBytes() {
        for (long seed = 0; seed < 500; seed++) {
            var random = new Random(seed);
            Map<String, String> pairs = pairs(random, seed % 2 == 0 ? 8 : 120, seed % 2 == 0 ? 40 : 300);
            String body = body(random, pairs, 1_000);
            var pieces = new ArrayList<String>();
            for (int start = 0; start < body.length(); ) {
                int end = Math.min(body.length(), start + random.nextInt(random.nextBoolean() ? 5 : 400));
                pieces.add(body.substring(start, end));
                start = end;
            }
            check(seed, pairs, pieces);
            assertThat(new Replacements(pairs).replace(body))
                    .as("seed %d", seed)
                    .isEqualTo(plainly(pairs, body, true));
        }
    }

    @Test
    void aPieceWithNoMatchIsPassedOnItself() {
        ByteBuf piece = Unpooled.copiedBuffer("data: an event\n\n", ISO_8859_1);

        assertThat(new Replacements(Map.of("secret-value", "x")).newStream().next(piece, false))
                .isSameAs(piece);
    }

    @Test
    void whatWasPutInIsNotSearchedAgain() {
        assertThat(new Replacements(Map.of("one", "two", "two", "one", "", "never")).replace("one two"))
                .isEqualTo("two one");
    }

    @Test
    void whatIsHeldBackDoesNotTellARightGuessFromAWrongOne() {
        var replacements = new Replacements(Map.of("secret-value", "x"));
        for (String guess : List.of("secr", "secx", "zzzz")) {
            for (var shown : Map.of("a ", "a ", "a-long-word-", "a-lon").entrySet()) {
                ByteBuf piece = Unpooled.copiedBuffer(shown.getKey() + guess, ISO_8859_1);
                assertThat(replacements.newStream().next(piece, false).toString(ISO_8859_1))
                        .isEqualTo(shown.getValue());
            }
        }
    }

    /** After a piece, only bytes that are decided may have come out. After a pause or the end, all of those must have. */
    private static void check(long seed, Map<String, String> pairs, List<String> pieces) {
        var pauses = new Random(seed + pieces.hashCode());
        Replacements.Stream stream = new Replacements(pairs).newStream();
        var in = new StringBuilder();
        var out = new StringBuilder();
        for (int i = 0; i < pieces.size(); i++) {
            boolean last = i == pieces.size() - 1;
            ByteBuf piece =
                    Unpooled.copiedBuffer("??" + pieces.get(i), ISO_8859_1).skipBytes(2);
            ByteBuf result = stream.next(piece, last);
            in.append(pieces.get(i));
            out.append(result.toString(ISO_8859_1));
            result.release();
            boolean paused = pauses.nextBoolean();
            if (paused) {
                out.append(stream.release().toString(ISO_8859_1));
            }
            String decided = plainly(pairs, in.toString(), last);
            if (piece.refCnt() != 0
                    || !((last || paused) ? decided.contentEquals(out) : decided.startsWith(out.toString()))) {
                throw new AssertionError("Seed " + seed + ": " + pairs + " turned " + pieces.subList(0, i + 1)
                        + " into " + out + ", and left " + piece.refCnt() + " references");
            }
        }
    }

    private static String plainly(Map<String, String> pairs, String text, boolean whole) {
        var out = new StringBuilder();
        for (int at = 0; at < text.length(); ) {
            int start = at;
            int left = text.length() - at;
            String longest = "";
            for (String key : pairs.keySet()) {
                if (!whole && key.length() > left && key.regionMatches(0, text, start, left)) {
                    return out.toString();
                }
                longest = key.length() > longest.length() && text.startsWith(key, start) ? key : longest;
            }
            out.append(longest.isEmpty() ? text.substring(at, at + 1) : pairs.get(longest));
            at += Math.max(1, longest.length());
        }
        return out.toString();
    }

    private static Map<String, String> pairs(Random random, int shortest, int longest) {
        var pairs = new HashMap<String, String>();
        String key = "";
        for (int i = random.nextInt(3); i >= 0; i--) {
            // Some keys begin with another.
            key = (random.nextInt(3) == 0 ? key : "") + letters(random, random.nextInt(shortest, longest));
            pairs.put(key, "<" + i + letters(random, random.nextInt(4)) + ">");
        }
        return pairs;
    }

    private static String body(Random random, Map<String, String> pairs, int length) {
        List<String> keys = pairs.keySet().stream().sorted().toList();
        var body = new StringBuilder();
        while (body.length() < length) {
            String key = keys.get(random.nextInt(keys.size()));
            body.append(
                    switch (random.nextInt(4)) {
                        case 0 -> key;
                        case 1 -> key.substring(0, random.nextInt(key.length()));
                        case 2 -> (random.nextBoolean() ? "-" : "\n").repeat(random.nextInt(key.length() + 1));
                        default -> letters(random, random.nextInt(4));
                    });
        }
        return body.toString();
    }

    private static String letters(Random random, int count) {
        var text = new StringBuilder();
        random.ints(count, 0, LETTERS.length()).forEach(i -> text.append(LETTERS.charAt(i)));
        return text.toString();
    }
}
