package dev.mikan.app.http;

import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.wire.EgressFields;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.util.List;

/** The hosts that a conversation may reach. Its own token can read the list, and only the operator can change it. */
record EgressRoutes(BodyReader bodies) {
    List<Route> routes() {
        return List.of(
                Route.of("GET C/egress", Access.CONVERSATION, EgressRoutes::show),
                Route.of("PUT C/egress", Access.OPERATOR, this::replace));
    }

    private static void show(Exchange exchange) throws IOException {
        exchange.reply(200, EgressFields.of(exchange.sandbox().egress()));
    }

    private void replace(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "allow");
        if (!body.has("allow")) {
            throw new Problem(
                    Code.INVALID,
                    "The field 'allow' is missing. Send the conversation's whole list, such as"
                            + " {\"allow\": [\"github.com\"]}.");
        }
        exchange.sandbox().egress().setAdded(body.list("allow"));
        show(exchange);
    }
}
