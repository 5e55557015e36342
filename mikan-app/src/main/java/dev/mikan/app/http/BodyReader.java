package dev.mikan.app.http;

import dev.mikan.MikanException;
import dev.mikan.app.wire.MemoryBudget.Reservation;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.store.state.Spool;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads request bodies that have a size limit. A body is spooled to disk in full before it counts against the memory
 * limit, so a slow sender cannot get other requests refused.
 */
final class BodyReader {
    /** A body up to this size is not counted, so it is never refused because of others. */
    private static final int SMALL_BYTES = 64 << 10;

    private final Path state;
    private final RequestLimiter limiter;

    /** Large bodies are parsed one at a time. Otherwise two could each take half of the memory, and both be refused. */
    private final ReentrantLock parsing = new ReentrantLock(true);

    BodyReader(Path state, RequestLimiter limiter) {
        this.state = state;
        this.limiter = limiter;
    }

    RequestFields fields(Exchange exchange, String... known) throws IOException {
        return new RequestFields(json(exchange, Map.of()), List.of(known));
    }

    /** Reads a JSON object. {@link WireJson#readObject} explains {@code spooled}. */
    Map<String, @Nullable Object> json(Exchange exchange, Map<String, Writer> spooled) throws IOException {
        try (Spool body = spool(exchange, WireJson.MAX_BYTES, WireJson::tooLarge)) {
            Reservation memory = limiter.memoryOf(exchange);
            if (body.size() <= SMALL_BYTES) {
                return WireJson.readObject(body.from(0), memory, spooled);
            }
            parsing.lock();
            try {
                Map<String, @Nullable Object> members = WireJson.readObject(body.from(0), memory, spooled);
                memory.check();
                return members;
            } catch (MikanException e) {
                // Give it back now, before the next body is parsed.
                memory.close();
                throw e;
            } finally {
                parsing.unlock();
            }
        }
    }

    byte[] bytes(Exchange exchange, int limit, Supplier<MikanException> tooLarge) throws IOException {
        try (Spool body = spool(exchange, limit, tooLarge)) {
            Reservation memory = limiter.memoryOf(exchange);
            if (body.size() > SMALL_BYTES && !memory.tryGrowTo(body.size())) {
                memory.check();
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
