package dev.mikan.backends.docker.engine;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;

/**
 * A JSON value. A part that is missing or has another type reads as empty, zero or false, as it does in the engine's
 * own language. It stands on Jackson's streaming layer alone, because a one-off command cannot wait for a mapper to load.
 */
public final class Json {
    /** What a missing part reads as. */
    static final Json MISSING = new Json(null);

    private static final JsonFactory FACTORY = JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxNestingDepth(64).build())
            .build();

    private final @Nullable Object value;

    private Json(@Nullable Object value) {
        this.value = value;
    }

    /** Reads one value. The error quotes none of the text, which may hold a password. */
    public static Json parse(byte[] bytes) throws IOException {
        try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), bytes)) {
            return parser.nextToken() == null ? MISSING : read(parser);
        } catch (JacksonException e) {
            throw new IOException("it is not valid JSON");
        }
    }

    private static Json read(JsonParser parser) {
        return switch (parser.currentToken()) {
            case START_OBJECT -> {
                var fields = new LinkedHashMap<String, Json>();
                for (String name = parser.nextName(); name != null; name = parser.nextName()) {
                    parser.nextToken();
                    fields.put(name, read(parser));
                }
                yield new Json(fields);
            }
            case START_ARRAY -> {
                var items = new ArrayList<Json>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    items.add(read(parser));
                }
                yield new Json(items);
            }
            case VALUE_STRING -> new Json(parser.getString());
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> new Json(parser.getNumberValue());
            case VALUE_TRUE, VALUE_FALSE -> new Json(parser.getBooleanValue());
            default -> MISSING;
        };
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
    public Json at(String... path) {
        Json here = this;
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

    @SuppressWarnings("unchecked") // Only read() makes lists.
    public List<Json> items(String... path) {
        return at(path).value instanceof List<?> items ? (List<Json>) items : List.of();
    }

    @SuppressWarnings("unchecked") // Only read() makes maps.
    public Map<String, Json> fields() {
        return value instanceof Map<?, ?> fields ? (Map<String, Json>) fields : Map.of();
    }
}
