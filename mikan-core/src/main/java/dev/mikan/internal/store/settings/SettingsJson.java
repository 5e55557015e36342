package dev.mikan.internal.store.settings;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextFiles;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.StreamConstraintsException;

/** Takes the {@code sandbox} section out of settings.json. The file's other sections belong to other programs. */
final class SettingsJson {
    private static final String SECTION = "sandbox";

    private SettingsJson() {}

    /** The section's values. Each is a map, a list or a scalar's text; null is empty. */
    static Map<String, Object> read(String text, String source, Consumer<String> warnings) {
        List<JsonValue> roots = parse(text, source);
        if (roots.isEmpty() || !roots.getFirst().isObject()) {
            throw new MikanException(
                    Kind.INVALID,
                    source + (roots.isEmpty() ? " is empty" : " is not a JSON object")
                            + ". Write one such as {\"sandbox\": {\"memory\": \"1g\"}}, or {} for the defaults.");
        }
        if (roots.size() > 1) {
            throw refused(source, roots.get(1), "there is more after the closing brace. Keep one JSON object.");
        }
        var values = new LinkedHashMap<String, Object>();
        for (Map.Entry<String, JsonValue> member : roots.getFirst().members()) {
            String name = TextFiles.trim(member.getKey());
            JsonValue section = member.getValue();
            if (name.equals(SECTION)) {
                if (!section.isObject() && section.value() != null) {
                    throw refused(
                            source,
                            section,
                            SECTION + " must be an object, such as {\"cpus\": 2, \"memory\": \"4g\"}.");
                }
                addMembers(section, values, source);
            } else if (name.equalsIgnoreCase(SECTION)) {
                warnings.accept(source + ": " + Text.quoted(name) + " is not read. Did you mean 'sandbox'?");
            }
        }
        return values;
    }

    private static List<JsonValue> parse(String text, String source) {
        try {
            return JsonValue.parseAll(text);
        } catch (StreamConstraintsException e) {
            throw new MikanException(
                    Kind.INVALID, source + " is nested too deeply, or holds too long a name or number. Simplify it.");
        } catch (JacksonException e) {
            // Jackson's own message quotes the text, which may be another program's secret.
            TokenStreamLocation at = e.getLocation();
            throw new MikanException(
                    Kind.INVALID,
                    source + (at == null ? "" : ", line " + at.getLineNr() + ", column " + at.getColumnNr())
                            + ": this is not valid JSON. " + advice(text, at == null ? 0 : at.getCharOffset()));
        }
    }

    private static String advice(String text, long offset) {
        if (offset >= text.length()) {
            return "The file ends too early: close each quote and bracket.";
        }
        if (text.stripLeading().startsWith("```")) {
            return "Remove the ``` lines that came with pasting it.";
        }
        String near = text.substring((int) Math.max(0, offset - 1), (int) offset + 1);
        if (near.chars().anyMatch(c -> "\u201c\u201d\u2018\u2019'".indexOf(c) >= 0)) {
            return "Use straight double quotes.";
        }
        if (near.chars().anyMatch(c -> c > 127 && TextFiles.isSpace((char) c))) {
            return "Replace the no-break or invisible space there with a plain one.";
        }
        return "Check the commas, quotes and brackets there.";
    }

    private static Map<String, Object> addMembers(JsonValue object, Map<String, Object> values, String source) {
        for (Map.Entry<String, JsonValue> member : object.members()) {
            String name = TextFiles.trim(member.getKey());
            if (values.put(name, convert(member.getValue(), source)) != null) {
                throw refused(source, member.getValue(), Text.quoted(name) + " is set twice. Keep one.");
            }
        }
        return values;
    }

    private static Object convert(JsonValue json, String source) {
        if (json.isObject()) {
            return addMembers(json, new LinkedHashMap<>(), source);
        }
        if (json.value() instanceof List<?>) {
            var items = new ArrayList<>();
            json.items().forEach(item -> items.add(convert(item, source)));
            return items;
        }
        return json.value() instanceof Double number && Double.isFinite(number)
                ? BigDecimal.valueOf(number).stripTrailingZeros().toPlainString()
                : TextFiles.trim(Objects.toString(json.value(), ""));
    }

    private static MikanException refused(String source, JsonValue at, String fault) {
        return new MikanException(Kind.INVALID, source + ", line " + at.line() + ": " + fault);
    }
}
