package dev.mikan.app.http;

import dev.mikan.Preview;
import dev.mikan.Previews;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.http.Route.Access;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Makes, lists and deletes previews. {@link dev.mikan.app.preview.PreviewHandler} serves them. */
record PreviewRoutes(BodyReader bodies) {
    List<Route> routes() {
        return List.of(
                Route.of("POST C/previews", Access.CONVERSATION, this::create),
                Route.of("GET C/previews", Access.CONVERSATION, PreviewRoutes::list),
                Route.of("DELETE C/previews/{preview}", Access.CONVERSATION, PreviewRoutes::delete));
    }

    private void create(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "port", "ttlSeconds");
        int port = body.count("port", 1)
                .filter(number -> number <= 65_535)
                .orElseThrow(() -> new Problem(
                        Code.INVALID, "The field 'port' must be from 1 to 65535. Give the port of the server to show."))
                .intValue();
        Duration lifetime = body.seconds("ttlSeconds").orElse(Previews.DEFAULT_LIFETIME);
        Previews previews = exchange.sandbox().previews();
        exchange.reply(
                201,
                fields(
                        exchange.isOperator()
                                ? previews.createAsOperator(port, lifetime)
                                : previews.create(port, lifetime)));
    }

    private static void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                exchange.sandbox().previews().list().stream()
                        .map(PreviewRoutes::fields)
                        .toList());
    }

    private static void delete(Exchange exchange) throws IOException {
        exchange.sandbox().previews().delete(exchange.variable("preview"));
        exchange.reply(204);
    }

    private static Map<String, Object> fields(Preview preview) {
        var fields = new LinkedHashMap<String, Object>();
        fields.put("id", preview.id());
        preview.url().ifPresent(url -> fields.put("url", url.toString()));
        fields.put("port", preview.port());
        fields.put("expires", preview.expires().toString());
        return fields;
    }
}
