package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextStats;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A file that is about to be changed, as {@code read} shows it, and what its {@link StandIns} mean.
 *
 * <p>A stand-in is turned back only into what this file holds now, never into a value from the vault. If the file holds the
 * stand-in's own text instead, it stays text. Where it could mean two things, it is refused.
 */
final class ShownFile {
    private static final int MAX_SCANNED_BYTES = Result.MAX_BYTES;
    private static final int MAX_KEPT_BYTES = 1 << 20;
    private static final int MAX_RESTORED_CHARS = 1 << 20;

    /** Those beyond this many are not recorded, unless they could hide something. */
    private static final int MAX_LITERALS = 1000;

    private final String name;
    private final Set<String> vaultLabels;
    private final TextStats stats = new TextStats();
    private final ByteArrayOutputStream start = new ByteArrayOutputStream();

    /** What each stand-in hides in this file. It is empty if that cannot be put back. */
    private final Map<String, Optional<String>> hidden = new HashMap<>();

    /** The stand-ins whose own text the file holds. */
    private final Set<String> literals = new HashSet<>();

    private long scanned;

    /** A file that does not exist yet. */
    ShownFile(ToolCall call, String path) {
        this.name = NearNames.quoted(call, path);
        this.vaultLabels = call.mask().labels();
    }

    /** Reads the first 16 MiB. */
    static ShownFile read(ToolCall call, String path) throws IOException {
        var file = new ShownFile(call, path);
        file.scan(call, path);
        return file;
    }

    private void scan(ToolCall call, String path) throws IOException {
        OutputStream masked = call.mask()
                .wrap(
                        new Tee(stats, new StartKeeper()),
                        (label, from, to, value) -> hidden.merge(
                                label, value, (earlier, now) -> earlier.equals(now) ? now : Optional.empty()));
        OutputStream literalFinder =
                new StandIns(call.mask()).replacing(this::addLiteral, OutputStream.nullOutputStream());
        var all = new Tee(new Limiter(), masked, literalFinder);
        try {
            call.sandbox().files().read(path, all);
            all.close();
        } catch (MikanException e) {
            if (scanned <= MAX_SCANNED_BYTES) {
                throw e;
            }
        }
        IntStream.range(0, 0xa0)
                .filter(stats::hasControl)
                .forEach(c -> hidden.put(StandIns.symbol(c), Optional.of(Character.toString(c))));
        if (!stats.isUtf8()) {
            hidden.put(StandIns.NOT_UTF_8, Optional.empty());
        }
    }

    private String addLiteral(String standIn) {
        if (literals.size() < MAX_LITERALS || !StandIns.isLabel(standIn) || vaultLabels.contains(standIn)) {
            literals.add(standIn);
        }
        return standIn;
    }

    /** Of the masked text. */
    TextStats stats() {
        return stats;
    }

    /** The first MiB. */
    String text() {
        return StandIns.showControls(start.toString(UTF_8));
    }

    boolean isAllInText() {
        return stats.size() == start.size();
    }

    /** Whether the file holds the stand-in's own text, and also something that it stands for. */
    boolean hasTwoMeanings(String standIn) {
        return hidden.containsKey(standIn) && literals.contains(standIn);
    }

    /** Whether {@code read} would show the stand-in. */
    boolean shows(String standIn) {
        return hidden.containsKey(standIn) || literals.contains(standIn);
    }

    /** What to put in place of each of the counted stand-ins. One that is left out is plain text. */
    Map<String, String> values(Map<String, Long> counts) {
        var values = new HashMap<String, String>();
        long chars = 0;
        for (var entry : counts.entrySet()) {
            String standIn = entry.getKey();
            if (hidden.containsKey(standIn)) {
                String value = hidden.get(standIn).orElseThrow(() -> cannotRestore(standIn));
                values.put(standIn, value);
                chars += StandIns.isLabel(standIn) ? entry.getValue() * value.length() : 0;
            } else if (vaultLabels.contains(standIn) && !literals.contains(standIn)) {
                throw notHeld(standIn);
            }
        }
        if (chars > MAX_RESTORED_CHARS) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    "The masked values in the text are over 1 MiB, so nothing was changed. Use edit on the text between them.");
        }
        return values;
    }

    /** A warning, if some of these are stored as text although they may be copied from what another file showed. */
    Optional<String> warningOfSymbols(Set<String> standIns) {
        return standIns.stream()
                .filter(standIn -> !StandIns.isLabel(standIn) && !shows(standIn))
                .findFirst()
                .map(symbol -> "The symbol " + symbol
                        + " was stored as text. If it stood for other bytes where you read it, copy those with bash.");
    }

    MikanException notHeld(String label) {
        return refused(
                label,
                "stands for a secret that " + name
                        + " does not hold. Have the program read it from its variable or file."
                        + " To store the secret, or this very text, use bash, as with printf %s \"$NAME\".");
    }

    MikanException twoMeanings(String standIn) {
        return refused(
                standIn,
                "has two meanings in " + name
                        + ", which holds this very text and also what it stands for. Use edit, with an"
                        + " oldText that matches once and has it, or with texts that leave it out.");
    }

    MikanException cannotRestore(String standIn) {
        return refused(
                standIn,
                (StandIns.isLabel(standIn)
                                ? "stands for text in " + name + " that cannot be put back exactly."
                                : "stands for bytes in " + name
                                        + " that are not UTF-8, and they would be lost. Convert the"
                                        + " file with a command such as iconv -f ENCODING -t UTF-8, if it may be UTF-8.")
                        + " Use edit on the text before or after it, and leave it out of oldText and newText.");
    }

    private static MikanException refused(String standIn, String causeAndFix) {
        return new MikanException(Kind.CONFLICT, "Nothing was changed: " + Text.line(standIn) + " " + causeAndFix);
    }

    private final class StartKeeper extends OutputStream {
        @Override
        public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            start.write(bytes, offset, Math.min(length, MAX_KEPT_BYTES - start.size()));
        }
    }

    /** Throws at the limit, to stop the transfer. */
    private final class Limiter extends OutputStream {
        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            scanned += length;
            if (scanned > MAX_SCANNED_BYTES) {
                throw new IOException("Enough of the file has been read");
            }
        }
    }
}
