package dev.mikan.app.http;

import dev.mikan.MikanException;
import dev.mikan.app.wire.Fields;
import dev.mikan.app.wire.Json;
import dev.mikan.app.wire.Spool;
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
 * Reads the request bodies that have a size limit. A body is taken in whole before it costs memory, so a slow sender
 * holds nothing that others need.
 */
final class Bodies {
    /** A body up to this size is not counted, so it is never refused because of others. */
    private static final int SMALL_BYTES = 64 << 10;

    private final Path state;
    private final Admission admission;

    /** Parsing takes several times a body's size for a moment, so large ones take turns. */
    private final ReentrantLock parsing = new ReentrantLock(true);

    Bodies(Path state, Admission admission) {
        this.state = state;
        this.admission = admission;
    }

    Fields fields(Exchange exchange, String... known) throws IOException {
        return new Fields(json(exchange, Map.of(), () -> 0), List.of(known));
    }

    /**
     * Reads a JSON object.
     *
     * @param diversions see {@link Json#readObject}
     * @param diverted asked afterwards how many bytes went there
     */
    Map<String, Object> json(Exchange exchange, Map<String, Writer> diversions, LongSupplier diverted)
            throws IOException {
        try (Spool body = take(exchange, Json.MAX_BYTES, Json::tooLarge)) {
            if (body.size() <= SMALL_BYTES) {
                return Json.readObject(body.from(0), diversions);
            }
            parsing.lock();
            try {
                admission.hold(exchange, body.size());
                Map<String, Object> members = Json.readObject(body.from(0), diversions);
                admission.hold(exchange, body.size() - diverted.getAsLong());
                return members;
            } finally {
                parsing.unlock();
            }
        }
    }

    byte[] bytes(Exchange exchange, int limit, Supplier<MikanException> tooLarge) throws IOException {
        try (Spool body = take(exchange, limit, tooLarge)) {
            if (body.size() > SMALL_BYTES) {
                admission.hold(exchange, body.size());
            }
            return body.bytes(0, limit);
        }
    }

    private Spool take(Exchange exchange, int limit, Supplier<MikanException> tooLarge) throws IOException {
        if (exchange.declaredLength() > limit) {
            throw tooLarge.get();
        }
        var body = new Spool(state, 2L * limit);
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
