package dev.mikan.app.wire;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.io.InputStream;
import java.io.Writer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamWriteFeature;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Reads callers' JSON, with limits on its size. No error quotes the input, which may hold a secret. */
public final class WireJson {
    /** The most bytes in one body or message. */
    public static final int MAX_BYTES = 32 << 20;

    private static final int MAX_DEPTH = 64;

    /** A parsed value takes far more memory than its text, so the number of tokens needs its own limit. */
    private static final int MAX_TOKENS = 20_000;

    public static final JsonMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_DEPTH)
                            .maxTokenCount(MAX_TOKENS)
                            .maxStringLength(MAX_BYTES)
                            .build())
                    .build())
            .disable(StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
            .disable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private WireJson() {}

    /**
     * Reads one object.
     *
     * @param spooled top-level strings with these names are written to the given writers, and read as ""
     */
    public static Map<String, Object> readObject(InputStream in, Map<String, Writer> spooled) {
        try (JsonParser parser = MAPPER.createParser(in)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new MikanException(Kind.INVALID, "The body is not a JSON object. Send one, such as {}.");
            }
            var members = new LinkedHashMap<String, Object>();
            for (String name; (name = parser.nextName()) != null; ) {
                if (members.containsKey(name)) {
                    throw new MikanException(
                            Kind.INVALID, "The body has " + Text.quoted(name) + " twice. Send it once.");
                }
                Writer target = spooled.get(name);
                if (parser.nextToken() == JsonToken.VALUE_STRING && target != null) {
                    parser.readString(target);
                    members.put(name, "");
                } else {
                    members.put(name, value(parser));
                }
            }
            if (parser.nextToken() != null) {
                throw new MikanException(Kind.INVALID, "The body goes on after its JSON object. Send one object.");
            }
            return members;
        } catch (StreamConstraintsException e) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    String.valueOf(e.getOriginalMessage()).contains("nesting depth")
                            ? "The JSON body is nested past the limit of 64 levels. Flatten it."
                            : "The JSON body is over the limit of 20,000 names and values, or has an overlong name or"
                                    + " number. Send bulk data as a string or a file.");
        } catch (JacksonException e) {
            if (e.getCause() instanceof MikanException error) {
                throw error;
            }
            TokenStreamLocation at = e.getLocation();
            throw new MikanException(
                    Kind.INVALID,
                    "The body is not valid JSON"
                            + (at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr())
                            + ". Check its quotes, its escapes and that it is UTF-8.");
        }
    }

    private static @Nullable Object value(JsonParser parser) {
        return switch (parser.currentToken()) {
            case START_OBJECT -> {
                var members = new LinkedHashMap<String, @Nullable Object>();
                for (String name; (name = parser.nextName()) != null; ) {
                    parser.nextToken();
                    members.put(name, value(parser));
                }
                yield members;
            }
            case START_ARRAY -> {
                var elements = new ArrayList<@Nullable Object>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    elements.add(value(parser));
                }
                yield elements;
            }
            case VALUE_STRING -> string(parser);
            default -> MAPPER.readValue(parser, Object.class);
        };
    }

    /** Reads a string with a peak of twice its size in memory. Jackson's {@code getString} needs four times. */
    private static String string(JsonParser parser) {
        var pieces = new ArrayList<String>();
        parser.readString(new Writer() {
            @Override
            public void write(char[] characters, int offset, int length) {
                pieces.add(new String(characters, offset, length));
            }

            @Override
            public void flush() {}

            @Override
            public void close() {}
        });
        return String.join("", pieces);
    }

    /** The error for a body or message that is longer than {@link #MAX_BYTES}. */
    public static MikanException tooLarge() {
        return new MikanException(
                Kind.TOO_LARGE, "The JSON body is over the limit of 32 MiB. Send large data as a file, or in parts.");
    }
}
