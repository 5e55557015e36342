package dev.mikan.app.preview;

import dev.mikan.MikanException;
import dev.mikan.PortConnection;
import dev.mikan.PreviewTarget;
import dev.mikan.app.wire.OwnTokens;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/**
 * Answers every request whose host is a preview's, and no other. It must come before all other handlers, so that nothing
 * of mikan's answers on such an origin.
 */
public final class PreviewHandler extends Handler.Abstract {
    private static final System.Logger LOG = System.getLogger(PreviewHandler.class.getName());

    /** Whoever has a link can repeat a failure, and must not be able to flood the log. */
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);

    /** Finds where a request leads, from what its host has before the previews' domain. */
    @FunctionalInterface
    public interface Finder {
        Optional<PreviewTarget> find(String secret, HttpFields headers);
    }

    private final Finder finder;
    private final PreviewOrigins origins;
    private final OwnTokens tokens;
    private final Consumer<String> results;
    private final OpenRequests open = new OpenRequests();
    private final AtomicLong nextWarning = new AtomicLong(System.nanoTime());

    /** @param results gets a word from a fixed set for each request, such as {@code forwarded} or {@code busy} */
    public PreviewHandler(Finder finder, PreviewOrigins origins, OwnTokens tokens, Consumer<String> results) {
        this.finder = finder;
        this.origins = origins;
        this.tokens = tokens;
        this.results = results;
    }

    /** How many requests and WebSockets are open. */
    public int openRequests() {
        return open.total();
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        Optional<PreviewOrigins.Match> match = origins.match(request.getHttpURI());
        if (match.isEmpty()) {
            return false;
        }
        try {
            results.accept(serve(match.get(), request, response));
            callback.succeeded();
        } catch (IOException | RuntimeException e) {
            if (e instanceof RuntimeException) {
                warn(e.toString());
            }
            results.accept("cut");
            // Close the connection, so that the visitor cannot mistake a partial body for a complete one.
            request.getConnectionMetaData().getConnection().getEndPoint().close();
            callback.failed(new EofException("A preview's request was cut"));
        }
        return true;
    }

    private String serve(PreviewOrigins.Match match, Request request, Response response) throws IOException {
        if (request.getMethod().equals("CONNECT")) {
            return refuse(ErrorPage.UNSUPPORTED, response);
        }
        try {
            Optional<PreviewTarget> target = finder.find(match.secret(), request.getHeaders());
            return target.isPresent()
                    ? forward(target.get(), match.origin(), request, response)
                    : refuse(ErrorPage.UNKNOWN, response);
        } catch (MikanException e) {
            return refuse(refusalFor(e), response);
        }
    }

    private String forward(PreviewTarget target, String origin, Request request, Response response) throws IOException {
        int port = target.preview().port();
        byte[] head = new RequestHead(request, origin, port, tokens).toBytes();
        if (!open.tryEnter(target)) {
            return refuse(ErrorPage.BUSY, response);
        }
        PortConnection connection;
        try {
            connection = target.connect();
        } catch (RuntimeException e) {
            open.leave(target);
            throw e;
        }
        var call = new ProxyCall(
                request, response, connection, new ResponseHeaders(origin, port), () -> open.leave(target));
        return call.run(head) ? "forwarded" : ErrorPage.BAD_RESPONSE.label();
    }

    private ErrorPage refusalFor(MikanException failure) {
        return switch (failure.kind()) {
            case NOT_FOUND -> ErrorPage.NOT_LISTENING;
            case BUSY -> ErrorPage.BUSY;
            case DENIED -> ErrorPage.DENIED;
            default -> {
                warn(String.valueOf(failure.getMessage()));
                yield ErrorPage.UNAVAILABLE;
            }
        };
    }

    private void warn(String reason) {
        long now = System.nanoTime();
        long due = nextWarning.get();
        if (now - due >= 0 && nextWarning.compareAndSet(due, now + WARNING_INTERVAL.toNanos())) {
            LOG.log(Level.WARNING, "A preview could not be served. " + reason);
        }
    }

    private static String refuse(ErrorPage refusal, Response response) throws IOException {
        refusal.send(response);
        return refusal.label();
    }
}
