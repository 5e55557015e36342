package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.SecretMask;
import dev.mikan.internal.util.TextStats;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Finds the stand-ins in a model's text. A stand-in is what {@code read} shows in place of something that a model must not
 * get: a label for a vault's value, a symbol for a control character, or U+FFFD for bytes that are not UTF-8.
 * {@link ShownFile} knows what each means in one file.
 */
final class StandIns {
    static final String NOT_UTF_8 = "\ufffd";

    private static final String LABEL_START = "[masked ";
    private static final int MAX_UNKNOWN_NAME = 255;

    private final Pattern inText;

    /** For UTF-8 that is read as one character for each byte. */
    private final Pattern inBytes;

    private final int maxBytes;

    StandIns(SecretMask mask) {
        Set<String> labels = mask.labels();
        // A credential file's name may hold brackets, so the vault's own names are tried first.
        String known = labels.stream()
                .map(label -> Pattern.quote(label.substring(LABEL_START.length())) + "|")
                .collect(Collectors.joining());
        String common = "\\[masked (?:" + known + "[^\\[\\]\\n]{1," + MAX_UNKNOWN_NAME + "}])|<U\\+00[89][0-9A-F]>|";
        inText = Pattern.compile(common + "[\\u2400-\\u2421\\ufffd]");
        inBytes = Pattern.compile(asBytes(common) + "\\xe2\\x90[\\x80-\\xa1]|\\xef\\xbf\\xbd");
        maxBytes = labels.stream()
                .mapToInt(label -> asBytes(label).length())
                .reduce(LABEL_START.length() + MAX_UNKNOWN_NAME + 1, Math::max);
    }

    static boolean isLabel(String standIn) {
        return standIn.startsWith(LABEL_START);
    }

    /** Unicode's picture of a control character, or its number if it has none. */
    static String symbol(int control) {
        return control < 0x80
                ? Character.toString(control == 0x7f ? 0x2421 : 0x2400 + control)
                : String.format(Locale.ROOT, "<U+%04X>", control);
    }

    /** The text with a symbol for each control character, except tabs and line ends. */
    static String showControls(String text) {
        var shown = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (TextStats.isControl(c) && !text.startsWith("\r\n", i)) {
                shown.append(symbol(c));
            } else {
                shown.append(c);
            }
        }
        return shown.toString();
    }

    /** How often each stand-in occurs. */
    Map<String, Long> count(String text) {
        var counts = new TreeMap<String, Long>();
        inText.matcher(text).results().forEach(found -> counts.merge(found.group(), 1L, Long::sum));
        return counts;
    }

    /** A stand-in that {@code values} lacks stays as it is. */
    String replace(String text, Map<String, String> values) {
        return values.isEmpty()
                ? text
                : inText.matcher(text)
                        .replaceAll(
                                found -> Matcher.quoteReplacement(values.getOrDefault(found.group(), found.group())));
    }

    /** A stream of UTF-8 that passes each stand-in through {@code replacer}. Closing it closes {@code target}. */
    OutputStream replacing(UnaryOperator<String> replacer, OutputStream target) {
        return new OutputStream() {
            // The last bytes, which could be the start of a stand-in.
            private String held = "";

            @Override
            public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                held += new String(bytes, offset, length, ISO_8859_1);
                writeUpTo(held.length() - maxBytes);
            }

            @Override
            public void close() throws IOException {
                try (target) {
                    writeUpTo(held.length());
                }
            }

            private void writeUpTo(int limit) throws IOException {
                int done = 0;
                for (Matcher found = inBytes.matcher(held); found.find() && found.start() < limit; done = found.end()) {
                    target.write(held.substring(done, found.start()).getBytes(ISO_8859_1));
                    target.write(replacer.apply(new String(found.group().getBytes(ISO_8859_1), UTF_8))
                            .getBytes(UTF_8));
                }
                int end = Math.max(done, limit);
                target.write(held.substring(done, end).getBytes(ISO_8859_1));
                held = held.substring(end);
            }
        };
    }

    private static String asBytes(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }
}
