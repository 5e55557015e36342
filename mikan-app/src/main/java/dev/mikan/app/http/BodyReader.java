package dev.mikan.app.http;

import dev.mikan.MikanException;
import dev.mikan.app.wire.RequestFields;
import dev.mikan.app.wire.Spool;
import dev.mikan.app.wire.WireJson;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Reads request bodies that have a size limit. A body is spooled to disk in full before it counts against the memory
 * limit, so a slow sender cannot get other requests refused.
 */
final class BodyReader {
    /** A body up to this size is not counted, so it is never refused because of others. */
    private static final int SMALL_BYTES = 64 << 10;

    private final Path state;
    private final RequestLimiter limiter;

    /** Parsing briefly needs several times a body's size, so large bodies are parsed one at a time. */
    private final ReentrantLock parsing = new ReentrantLock(true);

    BodyReader(Path state, RequestLimiter limiter) {
        this.state = state;
        this.limiter = limiter;
    }

    RequestFields fields(Exchange exchange, String... known) throws IOException {
        return new RequestFields(json(exchange, Map.of(), () -> 0), List.of(known));
    }

    /**
     * Reads a JSON object.
     *
     * @param spooled see {@link WireJson#readObject}
     * @param spooledBytes gives the number of bytes written to those writers, which do not count as memory
     */
    Map<String, Object> json(Exchange exchange, Map<String, Writer> spooled, LongSupplier spooledBytes)
            throws IOException {
        try (Spool body = spool(exchange, WireJson.MAX_BYTES, WireJson::tooLarge)) {
            if (body.size() <= SMALL_BYTES) {
                return WireJson.readObject(body.from(0), spooled);
            }
            parsing.lock();
            try {
                limiter.reserve(exchange, body.size());
                Map<String, Object> members = WireJson.readObject(body.from(0), spooled);
                limiter.reserve(exchange, body.size() - spooledBytes.getAsLong());
                return members;
            } finally {
                parsing.unlock();
            }
        }
    }

    byte[] bytes(Exchange exchange, int limit, Supplier<MikanException> tooLarge) throws IOException {
        try (Spool body = spool(exchange, limit, tooLarge)) {
            if (body.size() > SMALL_BYTES) {
                limiter.reserve(exchange, body.size());
            }
            return body.bytes(0, limit);
        }
    }

    private Spool spool(Exchange exchange, int limit, Supplier<MikanException> tooLarge) throws IOException {
        if (exchange.declaredLength() > limit) {
            throw tooLarge.get();
        }
        var body = Spool.forInput(state, 2L * limit);
        try {
            InputStream in = exchange.body();
            byte[] buffer = new byte
                    [exchange.declaredLength() < 0 ? 16 << 10 : Math.clamp(exchange.declaredLength(), 1, SMALL_BYTES)];
            for (int count; (count = in.read(buffer)) >= 0; ) {
                if (body.written() + count > limit) {
                    throw tooLarge.get();
                }
                body.write(buffer, 0, count);
            }
            return body;
        } catch (IOException | RuntimeException e) {
            body.close();
            throw e;
        }
    }
}
