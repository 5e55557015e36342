package dev.mikan.app.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandboxes;
import dev.mikan.app.e2b.E2bHandler;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.mcp.McpService;
import dev.mikan.app.preview.PreviewHandler;
import dev.mikan.app.preview.PreviewOrigins;
import dev.mikan.app.wire.OwnTokens;
import dev.mikan.app.wire.WebServer;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;

/** The HTTP server. It does not own the sandboxes: close it first, then them. */
public final class ApiServer implements AutoCloseable {
    /** How long shutdown waits for cancelled commands to die and for their replies to be sent. */
    private static final Duration CANCEL_TIMEOUT = Duration.ofSeconds(5);

    /** How long it waits for the clients of terminal streams to take their last message. */
    private static final Duration STREAM_CLOSE_TIMEOUT = Duration.ofSeconds(1);

    private final RequestLimiter limiter = new RequestLimiter();
    private final TerminalStreams streams = new TerminalStreams(WebServer.IDLE_TIMEOUT);
    private final List<Route> routes = new ArrayList<>();
    private final Options options;
    private final Optional<E2bHandler> e2b;
    private final WebServer server;

    /**
     * How to serve.
     *
     * @param token the operator's token; without it, one is generated once into {@link #tokenFile}
     * @param origins the web origins that may use MCP and terminal streams besides loopback, in lower case
     * @param previews the host names under which it serves previews
     * @param e2b whether it serves E2B's API too
     * @param grace how long requests in flight get to end at {@link #close()}
     */
    public record Options(
            InetSocketAddress address,
            Optional<String> token,
            Set<String> origins,
            PreviewOrigins previews,
            boolean e2b,
            Duration grace,
            String version) {
        @Override
        public String toString() {
            return "Options[" + address + "]";
        }
    }

    /**
     * Starts listening.
     *
     * @param metrics must also listen to the sandboxes' events
     * @param events receives the events that only the server knows of, such as a token being issued
     * @param loginPages gets the requests under {@code /login}, which need no token
     */
    public ApiServer(
            Sandboxes sandboxes, Options options, Metrics metrics, Consumer<Event> events, Request.Handler loginPages) {
        this.options = options;
        var tokens = new TokenAuthenticator(sandboxes.stateDirectory(), options.token());
        addRoutes(sandboxes, metrics, events);
        e2b = options.e2b()
                ? Optional.of(new E2bHandler(sandboxes, options.previews(), limiter.budget()))
                : Optional.empty();
        var previews = new PreviewHandler(
                (secret, headers) ->
                        e2b.flatMap(door -> door.findPreview(secret, headers)).or(() -> sandboxes.findPreview(secret)),
                options.previews(),
                new OwnTokens(sandboxes.stateDirectory(), options.token()),
                metrics::previewRequest);
        metrics.watch(limiter, streams, previews);
        var dispatcher = new Dispatcher(sandboxes, routes, tokens, limiter, metrics, loginPages);
        var handlers = new Handler.Sequence(previews);
        e2b.ifPresent(handlers::addHandler);
        handlers.addHandler(dispatcher);
        try {
            server = new WebServer(options.address(), handlers, Dispatcher::handleError);
        } catch (IOException e) {
            e2b.ifPresent(door -> door.shutDown(Duration.ZERO));
            throw new MikanException(
                    Kind.UNAVAILABLE,
                    "Could not listen on " + options.address().getHostString() + ":"
                            + options.address().getPort() + ": " + Text.reason(requireNonNullElse(e.getCause(), e))
                            + ". Choose another address with --listen.",
                    e);
        }
    }

    /** Where the operator's token is kept when none is configured. */
    public static Path tokenFile(Path stateDirectory) {
        return OwnTokens.operatorFile(stateDirectory);
    }

    /** The address, with the port that was really bound. */
    public URI uri() {
        String host = options.address().getHostString();
        return URI.create("http://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + server.port());
    }

    /** Refuses new requests, lets those in flight end within the grace, cancels the rest, and stops listening. */
    @Override
    public void close() {
        var e2bDown = CompletableFuture.runAsync(
                () -> e2b.ifPresent(door -> door.shutDown(options.grace())), Thread::startVirtualThread);
        limiter.drain(options.grace());
        limiter.inFlight().forEach(exchange -> exchange.abort(Problem.shuttingDown()));
        limiter.drain(CANCEL_TIMEOUT);
        streams.closeAll(STREAM_CLOSE_TIMEOUT);
        e2bDown.join();
        server.close();
    }

    List<Route> routes() {
        return List.copyOf(routes);
    }

    private void addRoutes(Sandboxes sandboxes, Metrics metrics, Consumer<Event> events) {
        var bodies = new BodyReader(sandboxes.stateDirectory(), limiter);
        var mcp = new McpService(sandboxes, options.version(), metrics::toolCall);
        routes.add(new ExecRoute(sandboxes, bodies).route());
        routes.add(new McpRoute(mcp, bodies, limiter, options.origins()).route());
        routes.addAll(FileRoutes.routes(bodies));
        routes.addAll(JobRoutes.routes(bodies));
        routes.addAll(new TerminalRoutes(bodies, streams, options.origins()).routes());
        routes.addAll(new PreviewRoutes(bodies).routes());
        routes.addAll(new ConversationRoutes(sandboxes, bodies, events).routes());
        routes.addAll(new SnapshotRoutes(sandboxes, bodies).routes());
        routes.addAll(new VaultRoutes(bodies).routes());
        routes.addAll(new EgressRoutes(bodies).routes());
        routes.add(Route.of("GET /health", Access.ANYONE, exchange -> {
            limiter.checkOpen();
            exchange.reply(200, Map.of("ok", true));
        }));
        routes.add(Route.of(
                "GET /metrics",
                Access.OPERATOR,
                exchange -> exchange.reply(200, Metrics.MEDIA_TYPE, metrics.scrape(sandboxes))));
        routes.add(Route.of("GET /openapi.json", Access.OPERATOR, exchange -> {
            try (InputStream in = requireNonNull(ApiServer.class.getResourceAsStream("openapi.json"))) {
                exchange.reply(200, Exchange.JSON, in.readAllBytes());
            }
        }));
    }
}
