package dev.mikan.app.wire;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.app.wire.MemoryBudget.Reservation;
import dev.mikan.internal.util.Text;
import java.io.InputStream;
import java.io.Writer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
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

    /** Jackson caches thousands of names from one request to the next, so long ones would fill the heap. */
    private static final int MAX_NAME_CHARS = 512;

    /** A request with no more text than this needs no reservation, so it is never refused because of others. */
    private static final int UNCOUNTED_CHARS = 64 << 10;

    public static final JsonMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_DEPTH)
                            .maxTokenCount(MAX_TOKENS)
                            .maxNameLength(MAX_NAME_CHARS)
                            .maxStringLength(MAX_BYTES)
                            .build())
                    .build())
            .disable(StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
            .disable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private final JsonParser parser;
    private final Reservation memory;
    private final Map<String, Writer> spooled;
    private final Set<String> spooledAlready = new HashSet<>();
    private long chars;

    private WireJson(JsonParser parser, Reservation memory, Map<String, Writer> spooled) {
        this.parser = parser;
        this.memory = memory;
        this.spooled = spooled;
    }

    /**
     * Reads one object. The caller must call {@link Reservation#check} before using it: if the memory ran out, long
     * strings were dropped, and only short ones, such as a request's id, are right.
     *
     * @param memory grows with the text that is read
     * @param spooled the strings at these JSON pointers are written to the given writers, and read as ""
     */
    public static Map<String, @Nullable Object> readObject(
            InputStream in, Reservation memory, Map<String, Writer> spooled) {
        try (JsonParser parser = MAPPER.createParser(in)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new MikanException(Kind.INVALID, "The body is not a JSON object. Send one, such as {}.");
            }
            Map<String, @Nullable Object> members = new WireJson(parser, memory, spooled).object(true);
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

    private Map<String, @Nullable Object> object(boolean topLevel) {
        var members = new LinkedHashMap<String, @Nullable Object>();
        for (String name; (name = parser.nextName()) != null; ) {
            if (topLevel && members.containsKey(name)) {
                throw twice(name);
            }
            count(name.length());
            parser.nextToken();
            members.put(name, value());
        }
        return members;
    }

    private @Nullable Object value() {
        return switch (parser.currentToken()) {
            case START_OBJECT -> object(false);
            case START_ARRAY -> {
                var elements = new ArrayList<@Nullable Object>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    elements.add(value());
                }
                yield elements;
            }
            case VALUE_STRING -> string();
            default -> {
                count(parser.getStringLength());
                yield MAPPER.readValue(parser, Object.class);
            }
        };
    }

    /** Reads in pieces, so that a string is counted before it is held. */
    private String string() {
        String pointer = parser.streamReadContext().pathAsPointer().toString();
        Writer spool = spooled.get(pointer);
        if (spool != null) {
            if (!spooledAlready.add(pointer)) {
                throw twice(parser.currentName());
            }
            parser.readString(spool);
            return "";
        }
        var pieces = new ArrayList<String>();
        long start = chars;
        parser.readString(new Writer() {
            @Override
            public void write(char[] characters, int offset, int length) {
                if (count(length) || chars - start <= MAX_NAME_CHARS) {
                    pieces.add(new String(characters, offset, length));
                }
            }

            @Override
            public void flush() {}

            @Override
            public void close() {}
        });
        return String.join("", pieces);
    }

    /** Adds to the text read so far, and returns whether there is memory for it. */
    private boolean count(int more) {
        chars += more;
        return chars <= UNCOUNTED_CHARS || memory.tryGrowTo(chars * MemoryBudget.BYTES_PER_CHAR);
    }

    private static MikanException twice(String name) {
        return new MikanException(Kind.INVALID, "The body has " + Text.quoted(name) + " twice. Send it once.");
    }

    /** Writes JSON that is safe to print: see {@link Text#escape}. */
    public static String printable(Object value) {
        return Text.escape(MAPPER.writeValueAsString(value));
    }

    /** The error for a body or message that is longer than {@link #MAX_BYTES}. */
    public static MikanException tooLarge() {
        return new MikanException(
                Kind.TOO_LARGE, "The JSON body is over the limit of 32 MiB. Send large data as a file, or in parts.");
    }
}
