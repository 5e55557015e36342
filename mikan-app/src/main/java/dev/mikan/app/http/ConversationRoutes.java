package dev.mikan.app.http;

import dev.mikan.Activity;
import dev.mikan.ChatMessage;
import dev.mikan.Event;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.wire.ActivityFields;
import dev.mikan.app.wire.StatusFields;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A conversation's status, lifecycle, limits, template, chat commands and tokens. */
final class ConversationRoutes {
    private final Sandboxes sandboxes;
    private final BodyReader bodies;
    private final ConversationTokens tokens;
    private final Consumer<Event> events;

    private record ChatReply(boolean handled, @Nullable String reply) {}

    ConversationRoutes(Sandboxes sandboxes, BodyReader bodies, Consumer<Event> events) {
        this.sandboxes = sandboxes;
        this.bodies = bodies;
        this.tokens = new ConversationTokens(sandboxes.stateDirectory());
        this.events = events;
    }

    List<Route> routes() {
        return List.of(
                Route.of("GET /v1/conversations", Access.OPERATOR, this::list),
                Route.of("GET /v1/activity", Access.OPERATOR, this::activity),
                Route.of("GET C", Access.CONVERSATION, ConversationRoutes::status),
                Route.of("DELETE C?purge", Access.OPERATOR, this::remove),
                Route.of("POST C/start", Access.CONVERSATION, ConversationRoutes::start),
                Route.of("POST C/stop", Access.OPERATOR, ConversationRoutes::stop),
                Route.of("PUT C/limits", Access.CONVERSATION, this::setLimits),
                Route.of("PUT C/template", Access.OPERATOR, this::setTemplate),
                Route.of("DELETE C/template", Access.OPERATOR, ConversationRoutes::unsetTemplate),
                // Operator only: the caller declares who wrote the message, and /login gives access to the vault.
                Route.of("POST C/chat", Access.OPERATOR, this::chat),
                Route.of("POST C/tokens", Access.OPERATOR, this::issueToken),
                Route.of("DELETE C/tokens", Access.OPERATOR, this::revokeTokens));
    }

    private void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                sandboxes.list().stream()
                        .map(status -> StatusFields.of(
                                sandboxes.conversation(status.id().value()), status))
                        .toList());
    }

    private void activity(Exchange exchange) throws IOException {
        List<Activity> running = sandboxes.activity();
        Instant now = Instant.now();
        exchange.reply(
                200, running.stream().map(one -> ActivityFields.of(one, now)).toList());
    }

    private static void status(Exchange exchange) throws IOException {
        exchange.reply(
                200, StatusFields.of(exchange.sandbox(), exchange.sandbox().status()));
    }

    private static void start(Exchange exchange) throws IOException {
        exchange.sandbox().warm();
        status(exchange);
    }

    private static void stop(Exchange exchange) throws IOException {
        exchange.sandbox().stop();
        status(exchange);
    }

    private void remove(Exchange exchange) throws IOException {
        if (exchange.query().flag("purge")) {
            exchange.sandbox().purge();
            revokeTokens(exchange);
        } else {
            exchange.sandbox().remove();
            exchange.reply(204);
        }
    }

    private void setLimits(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "cpus", "memory");
        if (!body.has("cpus") && !body.has("memory")) {
            throw new Problem(Code.INVALID, "Nothing to set. Give cpus, memory or both, such as {\"memory\": \"2g\"}.");
        }
        SandboxStatus status = exchange.sandbox()
                .setLimits(
                        body.quantity("cpus").orElse(null),
                        body.quantity("memory").orElse(null));
        exchange.reply(200, StatusFields.of(exchange.sandbox(), status));
    }

    private void setTemplate(Exchange exchange) throws IOException {
        exchange.sandbox().setTemplate(bodies.fields(exchange, "name").requiredText("name"));
        status(exchange);
    }

    private static void unsetTemplate(Exchange exchange) throws IOException {
        exchange.sandbox().unsetTemplate();
        status(exchange);
    }

    private void chat(Exchange exchange) throws IOException {
        RequestFields body = bodies.fields(exchange, "text", "private", "admin");
        Optional<String> reply = exchange.sandbox()
                .chat(new ChatMessage(body.requiredText("text"), body.flag("private"), body.flag("admin")));
        exchange.reply(
                200,
                new ChatReply(reply.isPresent(), reply.map(Text::escapeLines).orElse(null)));
    }

    private void issueToken(Exchange exchange) throws IOException {
        exchange.reply(201, Map.of("token", tokens.issue(exchange.conversation(), events)));
    }

    private void revokeTokens(Exchange exchange) throws IOException {
        tokens.revokeAll(exchange.conversation(), events);
        exchange.reply(204);
    }
}
