package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.Sandboxes;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.wire.StrictUrlDecoder;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import tools.jackson.core.exc.JacksonIOException;

/**
 * Finds a request's route, checks its token and its conversation's limits, and turns failures into error responses. The
 * token is checked against the same decoded id that the route receives. The login pages bypass all of this.
 */
final class Dispatcher extends Handler.Abstract {
    private static final System.Logger LOG = System.getLogger(Dispatcher.class.getName());
    private static final Pattern LOGIN_PAGES = Pattern.compile("/login(/[\\w-][^/]*)*/?");

    private final Sandboxes sandboxes;
    private final TokenAuthenticator tokens;
    private final RequestLimiter limiter;
    private final Metrics metrics;
    private final List<Route> routes;
    private final Request.Handler loginPages;

    Dispatcher(
            Sandboxes sandboxes,
            List<Route> routes,
            TokenAuthenticator tokens,
            RequestLimiter limiter,
            Metrics metrics,
            Request.Handler loginPages) {
        this.sandboxes = sandboxes;
        this.routes = routes;
        this.tokens = tokens;
        this.limiter = limiter;
        this.metrics = metrics;
        this.loginPages = loginPages;
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        String path = Objects.requireNonNullElse(request.getHttpURI().getPath(), "");
        if (path.length() < 200 && LOGIN_PAGES.matcher(path).matches()) {
            return loginPages.handle(request, response, callback);
        }
        // Ignore the idle timeout, because a command may be silent for longer. A stalled read or write still times out.
        request.addIdleTimeoutListener(timeout -> false);
        long start = System.nanoTime();
        String method = request.getMethod().equals("HEAD") ? "GET" : request.getMethod();
        Route route = routes.stream()
                .filter(each -> each.method().equals(method)
                        && each.pattern().matcher(path).matches())
                .findFirst()
                .orElse(null);
        int status;
        try {
            // What a sandbox wrote must never be cached, or be rendered by a browser as a page.
            response.getHeaders().put("Cache-Control", "no-store").put("X-Content-Type-Options", "nosniff");
            if (route == null) {
                throw noRoute(request, response, path);
            }
            serve(route, path, request, response);
            status = response.getStatus();
            callback.succeeded();
        } catch (IOException | RuntimeException e) {
            Problem problem = toProblem(e);
            status = problem.code.status;
            if (response.isCommitted()) {
                // Abort the connection, so that the client cannot mistake a partial body for a complete one.
                callback.failed(new EofException(problem));
            } else {
                sendProblem(response, problem, status, callback);
            }
        }
        metrics.request(route, status, System.nanoTime() - start);
        return true;
    }

    /** Answers what Jetty refuses before a route is found, such as a malformed request line. */
    static boolean handleError(Request request, Response response, Callback callback) {
        int status = response.getStatus();
        Problem problem = switch (status) {
            case 413, 414, 431 ->
                new Problem(Code.TOO_LARGE, "The URL and headers are over the limit of 32 KiB. Shorten them.");
            default ->
                status >= 500 && status != 505
                        ? new Problem(Code.INTERNAL, "mikan failed. Its log says why.")
                        : new Problem(
                                Code.INVALID,
                                "The request is not valid HTTP ("
                                        + Text.line(String.valueOf(request.getAttribute(ErrorHandler.ERROR_MESSAGE)))
                                        + "). Check that the URL is percent-encoded UTF-8.");
        };
        sendProblem(response, problem, status, callback);
        return true;
    }

    private void serve(Route route, String path, Request request, Response response) throws IOException {
        Matcher variables = route.pattern().matcher(path);
        var unused = variables.matches();
        Caller caller = route.access() == Access.ANYONE ? Caller.ANONYMOUS : identify(request);
        Optional<ConversationId> conversation = variables.namedGroups().containsKey("id")
                ? Optional.of(new ConversationId(StrictUrlDecoder.decode(variables.group("id"))))
                : Optional.empty();
        boolean allowed = switch (route.access()) {
            case ANYONE -> true;
            case CONVERSATION -> caller.mayReach(conversation.orElseThrow());
            case OPERATOR -> caller.isOperator();
        };
        if (!allowed) {
            throw Problem.forbidden();
        }
        // Outside /v1 the query is ignored, because health probes and scrapers add their own parameters.
        Map<String, Object> query = route.path().startsWith("/v1/")
                ? StrictUrlDecoder.query(request.getHttpURI().getQuery(), route.lists())
                : Map.of();
        if (route.query().isEmpty() && !query.isEmpty()) {
            throw new Problem(Code.INVALID, "This route takes no query. Leave it out.");
        }
        var exchange = new Exchange(
                request, response, variables, new RequestFields(query, route.query()), conversation, sandboxes, caller);
        if (conversation.isEmpty()) {
            route.handler().handle(exchange);
            return;
        }
        limiter.enter(exchange, route.hasPriority());
        try {
            route.handler().handle(exchange);
        } catch (IOException | MikanException e) {
            if (exchange.abortReason().isPresent()) {
                throw exchange.abortReason().get();
            }
            throw e;
        } finally {
            limiter.leave(exchange);
        }
        exchange.finish();
    }

    private Caller identify(Request request) {
        return tokens.identify(request.getHeaders().get("Authorization"));
    }

    private Problem noRoute(Request request, Response response, String path) {
        var unused = identify(request);
        List<String> methods = routes.stream()
                .filter(route -> route.pattern().matcher(path).matches())
                .map(Route::method)
                .sorted()
                .toList();
        if (methods.isEmpty()) {
            return new Problem(Code.NO_SUCH_ROUTE, "There is no such route. GET /openapi.json lists them.");
        }
        response.getHeaders().put("Allow", String.join(", ", methods));
        return new Problem(
                Code.METHOD_NOT_ALLOWED,
                "This route does not take that method. Use " + String.join(" or ", methods) + ".");
    }

    private static Problem toProblem(Exception failure) {
        if (failure instanceof IOException
                || failure instanceof JacksonIOException
                || failure instanceof HttpException) {
            return new Problem(Code.INVALID, "The request was cut off or stalled. Send it again.");
        }
        return switch (failure) {
            case Problem problem -> problem;
            case MikanException error -> Problem.of(error);
            default -> {
                LOG.log(Level.ERROR, "A request failed", failure);
                yield new Problem(Code.INTERNAL, "mikan failed. Its log says why.");
            }
        };
    }

    private static void sendProblem(Response response, Problem problem, int status, Callback callback) {
        response.setStatus(status);
        response.getHeaders().put("Content-Type", Problem.MEDIA_TYPE);
        if (problem.code == Code.UNAUTHORIZED) {
            response.getHeaders().put("WWW-Authenticate", "Bearer realm=\"mikan\"");
        } else if (problem.code == Code.BUSY || problem.code == Code.SHUTTING_DOWN) {
            response.getHeaders().put("Retry-After", "1");
        }
        response.write(true, UTF_8.encode(WireJson.printable(problem.body(status))), callback);
    }
}
