package dev.mikan.internal.util;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/**
 * A JSON tree. Comments and trailing commas are allowed. A part that is missing or has another type reads as empty, zero
 * or false. It uses only Jackson's streaming parser, because loading a mapper would slow the start of every command.
 *
 * @param value a string, number, boolean, list or null; read an object with {@link #fields}
 * @param line where the value starts in its text
 */
public record JsonValue(@Nullable Object value, int line) {
    public static final JsonValue MISSING = new JsonValue(null, 0);

    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .build();

    private record Members(List<Map.Entry<String, JsonValue>> inOrder, Map<String, JsonValue> byName) {}

    /** Reads the first value. The error quotes none of the text, which may hold a password. */
    public static JsonValue parse(byte[] bytes) throws IOException {
        try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), bytes)) {
            return parser.nextToken() == null ? MISSING : read(parser);
        } catch (JacksonException e) {
            throw new IOException("it is not valid JSON");
        }
    }

    /** Reads a list, and holds only one item's tree at a time. What is not a list reads as an empty one. */
    public static <T> List<T> parseItems(InputStream in, Function<JsonValue, T> convert) throws IOException {
        try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), in)) {
            var items = new ArrayList<T>();
            boolean isList = parser.nextToken() == JsonToken.START_ARRAY;
            while (isList && parser.nextToken() != JsonToken.END_ARRAY) {
                items.add(convert.apply(read(parser)));
            }
            return items;
        } catch (JacksonIOException e) {
            throw e.getCause();
        } catch (JacksonException e) {
            throw new IOException("it is not valid JSON");
        }
    }

    /** Reads every top-level value. Its {@link JacksonException} has the location, but the message quotes the text. */
    public static List<JsonValue> parseAll(String text) {
        try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), text)) {
            return readUntil(null, parser);
        }
    }

    private static List<JsonValue> readUntil(@Nullable JsonToken end, JsonParser parser) {
        var values = new ArrayList<JsonValue>();
        while (parser.nextToken() != end) {
            values.add(read(parser));
        }
        return values;
    }

    private static JsonValue read(JsonParser parser) {
        int line = parser.currentTokenLocation().getLineNr();
        Object value = switch (parser.currentToken()) {
            case START_OBJECT -> {
                var members = new Members(new ArrayList<>(), new LinkedHashMap<>());
                for (String name = parser.nextName(); name != null; name = parser.nextName()) {
                    parser.nextToken();
                    JsonValue member = read(parser);
                    members.inOrder().add(Map.entry(name, member));
                    members.byName().put(name, member);
                }
                yield members;
            }
            case START_ARRAY -> readUntil(JsonToken.END_ARRAY, parser);
            case VALUE_STRING -> parser.getString();
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getNumberValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> null;
        };
        return new JsonValue(value, line);
    }

    /** Writes maps, lists, strings, whole numbers and booleans. */
    public static byte[] write(Object tree) {
        var bytes = new ByteArrayOutputStream();
        try (JsonGenerator out = FACTORY.createGenerator(ObjectWriteContext.empty(), bytes)) {
            write(tree, out);
        }
        return bytes.toByteArray();
    }

    @SuppressWarnings("IfChainToSwitch") // A switch on types builds a class at run time, which slows the start.
    private static void write(Object tree, JsonGenerator out) {
        if (tree instanceof Map<?, ?> fields) {
            out.writeStartObject();
            for (Map.Entry<?, ?> field : fields.entrySet()) {
                out.writeName((String) field.getKey());
                write(field.getValue(), out);
            }
            out.writeEndObject();
        } else if (tree instanceof List<?> items) {
            out.writeStartArray();
            for (Object item : items) {
                write(item, out);
            }
            out.writeEndArray();
        } else if (tree instanceof Number number) {
            out.writeNumber(number.longValue());
        } else if (tree instanceof Boolean flag) {
            out.writeBoolean(flag);
        } else {
            out.writeString((String) tree);
        }
    }

    /** The value at a path of field names. */
    public JsonValue at(String... path) {
        JsonValue here = this;
        for (String name : path) {
            here = here.fields().getOrDefault(name, MISSING);
        }
        return here;
    }

    public String text(String... path) {
        return at(path).value instanceof String text ? text : "";
    }

    public long number(String... path) {
        return at(path).value instanceof Number number ? number.longValue() : 0;
    }

    public boolean flag(String... path) {
        return at(path).value instanceof Boolean flag && flag;
    }

    @SuppressWarnings("unchecked") // Only readUntil makes lists.
    public List<JsonValue> items(String... path) {
        return at(path).value instanceof List<?> items ? (List<JsonValue>) items : List.of();
    }

    public boolean isObject() {
        return value instanceof Members;
    }

    /** An object's members by name. Of two with one name, the last counts. */
    public Map<String, JsonValue> fields() {
        return value instanceof Members members ? members.byName() : Map.of();
    }

    /** An object's members as they were written, so a name may occur twice. */
    public List<Map.Entry<String, JsonValue>> members() {
        return value instanceof Members members ? members.inOrder() : List.of();
    }
}
