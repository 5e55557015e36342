package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextStats;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The tool {@code write}. A model writes back what {@code read} showed it, less what it cannot see. So a file that is replaced
 * keeps what its stand-ins hid, its CRLF line ends and its byte order mark, and the reply says so.
 */
final class WriteTool implements ToolCall.Handler {
    private static final int MAX_DISTINCT_STAND_INS = 10_000;

    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        String path = call.arguments().requiredText("path");
        var standIns = new StandIns(call.mask());
        var given = new TextStats();
        Map<String, Long> counts = scan(call.content(), standIns, given);

        Optional<ShownFile> existing = existing(call, path);
        ShownFile file = existing.orElseGet(() -> new ShownFile(call, path));
        TextStats old = file.stats();
        if (old.size() > 0) {
            checkReplacement(file, counts, call.content());
        }
        Map<String, String> values = file.values(counts);
        boolean isText = !old.isUtf16() && (old.isUtf8() || !old.hasControl(0));
        boolean addCrs = isText && old.hasCrlf() && !old.hasLf() && given.hasLf();
        boolean addBom = old.hasBom() && !given.hasBom() && given.size() > 0;

        var content = new RestoredContent(call.content().open(), standIns, values, addCrs, addBom);
        call.sandbox().files().write(path, content);

        List<String> reply = new ArrayList<>();
        String name = Text.name(call.mask().apply(path));
        // The size would tell how long a secret is.
        reply.add(
                values.keySet().stream().anyMatch(StandIns::isLabel)
                        ? "Wrote " + name + ", and kept its masked values."
                        : "Wrote " + content.size() + " bytes to " + name + ".");
        if (!values.keySet().stream().allMatch(StandIns::isLabel)) {
            reply.add("Its control characters were kept in place of their symbols.");
        }
        file.warningOfSymbols(counts.keySet()).ifPresent(reply::add);
        if (addCrs) {
            reply.add("Its CRLF line ends were kept. To change them, use bash.");
        } else if (isText && old.hasCrlf() && given.hasLf() && !given.hasCrlf()) {
            reply.add("It had both CRLF and LF line ends, and now has only LF.");
        }
        if (addBom) {
            reply.add("Its byte order mark was kept.");
        }
        if (old.isUtf16() || (isText && !old.isUtf8())) {
            reply.add("It was not UTF-8, and now is. If its readers need the old encoding, convert it with iconv.");
        }
        if (existing.isEmpty()) {
            NearNames.warningOfTwin(call, path).ifPresent(reply::add);
        }
        call.sandbox().files().warningIfNotKept(path).ifPresent(reply::add);
        return call.done(String.join(" ", reply));
    }

    /** Counts the content's stand-ins. */
    private static Map<String, Long> scan(ToolContent content, StandIns standIns, TextStats stats) throws IOException {
        var counts = new TreeMap<String, Long>();
        OutputStream counter = standIns.replacing(
                standIn -> {
                    counts.merge(standIn, 1L, Long::sum);
                    if (counts.size() > MAX_DISTINCT_STAND_INS) {
                        throw new MikanException(
                                Kind.TOO_LARGE,
                                "The content has over 10,000 different [masked ...] labels. Write it with bash.");
                    }
                    return standIn;
                },
                OutputStream.nullOutputStream());
        try (var both = new Tee(stats, counter)) {
            content.open().transferTo(both);
        }
        return counts;
    }

    /** Empty if there is no file that can be read. If that is a fault, the write says so. */
    private static Optional<ShownFile> existing(ToolCall call, String path) throws IOException {
        try {
            return Optional.of(ShownFile.read(call, path));
        } catch (MikanException e) {
            if (Set.of(Kind.NOT_FOUND, Kind.DENIED, Kind.CONFLICT, Kind.TOO_LARGE)
                    .contains(e.kind())) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private static void checkReplacement(ShownFile file, Map<String, Long> counts, ToolContent content)
            throws IOException {
        for (String standIn : counts.keySet()) {
            if (file.hasTwoMeanings(standIn)) {
                throw file.twoMeanings(standIn);
            }
            // Its value may have left the vault since the file was read.
            if (StandIns.isLabel(standIn) && !file.shows(standIn)) {
                throw file.notHeld(standIn);
            }
        }
        InputStream end = content.open();
        end.skipNBytes(Math.max(0, content.size() - ReadNotes.MAX_BYTES));
        Optional<String> note = ReadNotes.atEndOf(new String(end.readAllBytes(), UTF_8));
        if (note.isPresent() && !file.text().contains(note.get())) {
            throw new MikanException(
                    Kind.INVALID,
                    "Nothing was changed: the content ends with a note in brackets that read added, which is no part of the"
                            + " file. Leave it out. If read showed only a part of the file, use edit.");
        }
    }
}
