package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextStats;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** The tool {@code edit}. Both texts are taken as {@code read} shows the file, with its {@link StandIns}. */
final class EditTool implements ToolCall.Handler {
    private static final Pattern BARE_LF = Pattern.compile("(?<!\r)\n");

    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        String path = call.arguments().requiredText("path");
        return NearNames.run(call, path, found -> new Edit(call, found).run());
    }

    private static final class Edit {
        private final ToolCall call;
        private final String path;
        private final String oldText;
        private final String newText;
        private final boolean all;
        private final StandIns standIns;
        private Optional<String> symbolWarning = Optional.empty();

        Edit(ToolCall call, String path) {
            this.call = call;
            this.path = path;
            this.oldText = call.arguments().requiredText("oldText");
            this.newText = call.arguments().requiredText("newText");
            this.all = call.arguments().flag("replaceAll");
            this.standIns = new StandIns(call.mask());
        }

        ToolResult run() throws IOException {
            var counts = new TreeMap<>(standIns.count(oldText));
            standIns.count(newText).forEach((standIn, count) -> counts.merge(standIn, count, Math::max));
            int count = counts.isEmpty() ? replace(Map.of()) : replaceWithStandIns(counts);
            if (count == 0) {
                String advice = NearMiss.advice(ShownFile.read(call, path).text(), oldText, newText);
                return ToolResult.of(
                        "The text matches 0 times in " + NearNames.quoted(call, path) + ", so nothing was changed. "
                                + advice,
                        true);
            }
            return call.done("Replaced " + (count == 1 ? "one occurrence" : count + " occurrences") + " in "
                    + Text.name(call.mask().apply(path)) + "."
                    + (oldText.equals(newText) ? " The file is as it was, since oldText and newText are the same." : "")
                    + symbolWarning.map(warning -> " " + warning).orElse("")
                    + call.sandbox()
                            .files()
                            .warningIfNotKept(path)
                            .map(warning -> " " + warning)
                            .orElse(""));
        }

        private int replaceWithStandIns(Map<String, Long> counts) throws IOException {
            ShownFile file = ShownFile.read(call, path);
            symbolWarning = file.warningOfSymbols(counts.keySet());
            List<String> ambiguous =
                    counts.keySet().stream().filter(file::hasTwoMeanings).toList();
            if (ambiguous.isEmpty()) {
                return replace(values(file, counts));
            }
            // If oldText shows in one place only, the meaning that matches there is the right one.
            if (!standIns.count(oldText).keySet().containsAll(ambiguous)
                    || !file.isAllInText()
                    || NearMiss.occursTwice(file.text(), oldText)) {
                throw file.twoMeanings(ambiguous.getFirst());
            }
            var others = new TreeMap<>(counts);
            ambiguous.forEach(others::remove);
            int count = replace(values(file, others));
            return count > 0 ? count : replace(values(file, counts));
        }

        /** The new text gets the file's line ends and encoding, so a value that this would alter is refused. */
        private Map<String, String> values(ShownFile file, Map<String, Long> counts) {
            TextStats around = file.stats();
            Map<String, String> values = file.values(counts);
            values.forEach((standIn, value) -> {
                boolean hasLf = BARE_LF.matcher(value).find();
                boolean altered = (hasLf && around.hasCrlf())
                        || (value.contains("\r\n") && (hasLf || around.hasLf()))
                        || (!around.isUtf8() && !US_ASCII.newEncoder().canEncode(value));
                if (altered && newText.contains(standIn)) {
                    throw file.cannotRestore(standIn);
                }
            });
            return values;
        }

        private int replace(Map<String, String> values) {
            return call.sandbox()
                    .files()
                    .editMasked(
                            path,
                            standIns.replace(oldText, values),
                            standIns.replace(newText, values),
                            all,
                            call.mask());
        }
    }
}
