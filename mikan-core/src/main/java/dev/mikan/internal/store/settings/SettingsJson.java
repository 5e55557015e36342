package dev.mikan.internal.store.settings;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextFiles;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/** Takes the {@code sandbox} section out of a JSON text. It streams, because a mapper takes long to start. */
final class SettingsJson {
    private static final String SECTION = "sandbox";

    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .build();

    private final JsonParser json;
    private final String source;
    private final Map<String, Object> values = new LinkedHashMap<>();

    private SettingsJson(JsonParser json, String source) {
        this.json = json;
        this.source = source;
    }

    /** The section's values. Each is a map, a list or a scalar's text; null is empty. */
    static Map<String, Object> read(String text, String source, Consumer<String> warnings) {
        try (JsonParser json = JSON.createParser(ObjectReadContext.empty(), text)) {
            var section = new SettingsJson(json, source);
            section.readDocument(warnings);
            return section.values;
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

    private void readDocument(Consumer<String> warnings) {
        JsonToken first = json.nextToken();
        if (first != JsonToken.START_OBJECT) {
            throw new MikanException(
                    Kind.INVALID,
                    source + (first == null ? " is empty" : " is not a JSON object")
                            + ". Write one such as {\"sandbox\": {\"memory\": \"1g\"}}, or {} for the defaults.");
        }
        for (String name = nextName(); name != null; name = nextName()) {
            if (name.equals(SECTION)) {
                readSection();
            } else {
                if (name.equalsIgnoreCase(SECTION)) {
                    warnings.accept(source + ": " + Text.quoted(name) + " is not read. Did you mean 'sandbox'?");
                }
                json.skipChildren();
            }
        }
        if (json.nextToken() != null) {
            throw refused("there is more after the closing brace. Keep one JSON object.");
        }
    }

    private void readSection() {
        if (json.currentToken() == JsonToken.START_OBJECT) {
            readMembers(values);
        } else if (json.currentToken() != JsonToken.VALUE_NULL) {
            throw refused(SECTION + " must be an object, such as {\"cpus\": 2, \"memory\": \"4g\"}.");
        }
    }

    private Map<String, Object> readMembers(Map<String, Object> members) {
        for (String name = nextName(); name != null; name = nextName()) {
            if (members.put(name, readValue()) != null) {
                throw refused(Text.quoted(name) + " is set twice. Keep one.");
            }
        }
        return members;
    }

    private Object readValue() {
        JsonToken token = json.currentToken();
        if (token == JsonToken.START_OBJECT) {
            return readMembers(new LinkedHashMap<>());
        }
        if (token == JsonToken.START_ARRAY) {
            var items = new ArrayList<>();
            while (json.nextToken() != JsonToken.END_ARRAY) {
                items.add(readValue());
            }
            return items;
        }
        if (token == JsonToken.VALUE_NUMBER_FLOAT && Double.isFinite(json.getDoubleValue())) {
            return BigDecimal.valueOf(json.getDoubleValue())
                    .stripTrailingZeros()
                    .toPlainString();
        }
        return token == JsonToken.VALUE_NULL ? "" : TextFiles.trim(json.getString());
    }

    /** The next field's name, with the parser on its value, or null at the object's end. */
    private @Nullable String nextName() {
        String name = json.nextName();
        if (name == null) {
            return null;
        }
        json.nextToken();
        return TextFiles.trim(name);
    }

    private MikanException refused(String fault) {
        return new MikanException(
                Kind.INVALID, source + ", line " + json.currentTokenLocation().getLineNr() + ": " + fault);
    }
}
