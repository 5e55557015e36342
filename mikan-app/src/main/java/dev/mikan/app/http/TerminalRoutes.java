package dev.mikan.app.http;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.TerminalSize;
import dev.mikan.app.http.Route.Access;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * Terminals.
 *
 * @param origins the web origins that may open a stream besides loopback
 */
record TerminalRoutes(BodyReader bodies, TerminalStreams streams, Set<String> origins) {
    private static final int MAX_INPUT_BYTES = 1 << 20;

    List<Route> routes() {
        return List.of(
                Route.of("POST C/terminals", Access.CONVERSATION, this::open),
                Route.of("GET C/terminals", Access.CONVERSATION, TerminalRoutes::list),
                Route.of("DELETE C/terminals/{terminal}", Access.CONVERSATION, TerminalRoutes::close),
                Route.of("POST C/terminals/{terminal}/input", Access.CONVERSATION, this::type),
                Route.of("PUT C/terminals/{terminal}/size", Access.CONVERSATION, this::resize),
                Route.of("GET C/terminals/{terminal}/screen", Access.CONVERSATION, TerminalRoutes::screen),
                Route.of("GET C/terminals/{terminal}/stream", Access.CONVERSATION, this::stream));
    }

    private static Terminal terminal(Exchange exchange) {
        return exchange.sandbox().terminals().get(exchange.variable("terminal"));
    }

    private void open(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "command", "cwd", "env", "cols", "rows");
        TerminalOptions options = TerminalOptions.of(body.text("command").orElse(""))
                .withEnv(body.texts("env"))
                .withSize(TerminalFields.size(body, TerminalSize.DEFAULT));
        Terminal terminal = exchange.sandbox()
                .terminals()
                .open(body.text("cwd").map(options::withCwd).orElse(options));
        exchange.reply(201, TerminalFields.of(terminal));
    }

    private static void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                exchange.sandbox().terminals().list().stream()
                        .map(TerminalFields::of)
                        .toList());
    }

    private static void close(Exchange exchange) throws IOException {
        terminal(exchange).close();
        exchange.reply(204);
    }

    private void type(Exchange exchange) throws IOException {
        byte[] input = bodies.bytes(
                exchange,
                MAX_INPUT_BYTES,
                () -> new MikanException(
                        Kind.TOO_LARGE, "The input is over the limit of 1 MiB. Send it in parts, or as a file."));
        terminal(exchange).write(input);
        exchange.reply(204);
    }

    private void resize(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "cols", "rows");
        TerminalFields.resize(terminal(exchange), body);
        exchange.reply(204);
    }

    private static void screen(Exchange exchange) throws IOException {
        exchange.reply(200, TerminalFields.screen(terminal(exchange)));
    }

    private void stream(Exchange exchange) throws IOException {
        WebOrigins.check(exchange, origins, "terminals");
        streams.open(exchange, terminal(exchange));
    }
}
