package dev.mikan.app.http;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Snapshots;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.wire.SnapshotFields;
import dev.mikan.app.wire.StatusFields;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Snapshots and forks. Only the operator may fork, since that makes another conversation. */
record SnapshotRoutes(Sandboxes sandboxes, BodyReader bodies) {
    List<Route> routes() {
        return List.of(
                Route.of("POST C/snapshots", Access.CONVERSATION, this::create),
                Route.of("GET C/snapshots", Access.CONVERSATION, SnapshotRoutes::list),
                Route.of("POST C/snapshots/{snapshot}/restore", Access.CONVERSATION, SnapshotRoutes::restore),
                Route.of("DELETE C/snapshots/{snapshot}", Access.CONVERSATION, SnapshotRoutes::delete),
                Route.of("POST C/fork", Access.OPERATOR, this::fork));
    }

    private void create(Exchange exchange) throws IOException {
        boolean hasBody = exchange.declaredLength() > 0
                || exchange.header("Transfer-Encoding").isPresent();
        Optional<String> name = hasBody ? bodies.fields(exchange, "name").text("name") : Optional.empty();
        Snapshots snapshots = exchange.sandbox().snapshots();
        exchange.reply(201, SnapshotFields.of(name.map(snapshots::create).orElseGet(snapshots::create)));
    }

    private static void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                exchange.sandbox().snapshots().list().stream()
                        .map(SnapshotFields::of)
                        .toList());
    }

    private static void restore(Exchange exchange) throws IOException {
        exchange.reply(200, Map.of("notices", exchange.sandbox().snapshots().restore(exchange.variable("snapshot"))));
    }

    private static void delete(Exchange exchange) throws IOException {
        exchange.sandbox().snapshots().delete(exchange.variable("snapshot"));
        exchange.reply(204);
    }

    private void fork(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "id", "snapshot");
        String id = body.requiredText("id");
        Snapshots snapshots = exchange.sandbox().snapshots();
        List<String> notices =
                body.text("snapshot").map(name -> snapshots.fork(id, name)).orElseGet(() -> snapshots.fork(id));
        Sandbox fork = sandboxes.conversation(id);
        Map<String, @Nullable Object> reply = StatusFields.of(fork, fork.status());
        reply.put("notices", notices);
        exchange.reply(201, reply);
    }
}
