package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.OutputListener;
import dev.mikan.Result;
import dev.mikan.Sandboxes;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.store.state.Spool;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.WholeCharacters;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** Runs a command, and either collects its output or streams it. In both cases a disconnect cancels the command. */
record ExecRoute(Sandboxes sandboxes, BodyReader bodies) {
    private static final List<String> FIELDS =
            List.of("command", "cwd", "shell", "env", "stdin", "timeoutSeconds", "encoding");

    Route route() {
        return Route.of("POST C/exec", Access.CONVERSATION, this::handle);
    }

    /** The parts that a command and a job have in common. */
    static Command command(RequestFields body) {
        Command command = Command.of(body.requiredText("command"))
                .withEnv(body.texts("env"))
                .withShell(body.text("shell").orElse(Command.DEFAULT_SHELL));
        return body.text("cwd").map(command::withCwd).orElse(command);
    }

    private void handle(Exchange exchange) throws IOException {
        try (var stdin = new SpooledStdin(sandboxes.stateDirectory())) {
            var body = new RequestFields(bodies.json(exchange, Map.of("/stdin", stdin.writer())), FIELDS);
            boolean base64 = body.choice("encoding", "utf-8", "base64").equals("base64");
            Command command = command(body)
                    .withTimeout(body.seconds("timeoutSeconds")
                            .orElseGet(exchange.sandbox().config()::timeout));
            if (body.text("stdin").isPresent()) {
                command = command.withStdin(stdin.open(base64));
            }
            if (EventStream.isAcceptedBy(exchange)) {
                stream(exchange, command, base64);
            } else {
                collect(exchange, command, base64);
            }
        }
    }

    /** The output is spooled rather than held, so that many large results at once take no more memory than one. */
    private void collect(Exchange exchange, Command command, boolean base64) throws IOException {
        try (var stdout = Spool.forOutput(sandboxes.stateDirectory(), Result.MAX_BYTES);
                var stderr = Spool.forOutput(sandboxes.stateDirectory(), Result.MAX_BYTES)) {
            Completion end =
                    await(exchange, exchange.sandbox().start(command, OutputListener.to(stdout, stderr)), () -> {});
            JsonGenerator json = WireJson.MAPPER.createGenerator(exchange.stream(Exchange.JSON));
            json.writeStartObject();
            var notices = new ArrayList<>(end.notices());
            stdout.diskNotice().or(stderr::diskNotice).ifPresent(notices::add);
            completionFields(end, notices).forEach(json::writePOJOProperty);
            json.writeBooleanProperty("truncated", stdout.truncated() || stderr.truncated());
            writeOutput(json.writeName("stdout"), stdout, base64);
            writeOutput(json.writeName("stderr"), stderr, base64);
            json.writeEndObject().close();
        }
    }

    private static void writeOutput(JsonGenerator json, Spool output, boolean base64) {
        if (base64) {
            json.writeBinary(output.from(0), (int) output.size());
        } else if (output.size() == 0) {
            json.writeString("");
        } else {
            json.writeString(new InputStreamReader(output.from(0), UTF_8), -1);
        }
    }

    private static void stream(Exchange exchange, Command command, boolean base64) throws IOException {
        var events = new EventStream(exchange);
        try {
            Completion end;
            if (base64) {
                OutputListener listener = (stream, bytes) -> events.send(
                        name(stream), Map.of("data", Base64.getEncoder().encodeToString(bytes)));
                end = await(exchange, exchange.sandbox().start(command, listener), events::keepAlive);
            } else {
                try (OutputStream stdout = text(events, Output.STDOUT);
                        OutputStream stderr = text(events, Output.STDERR)) {
                    end = await(
                            exchange,
                            exchange.sandbox().start(command, OutputListener.to(stdout, stderr)),
                            events::keepAlive);
                }
            }
            events.send("end", completionFields(end, end.notices()));
        } catch (MikanException e) {
            if (!events.isOpen()) {
                throw e;
            }
            events.send("error", Problem.of(e).body());
        }
        events.end();
    }

    private static OutputStream text(EventStream events, Output stream) {
        return new WholeCharacters(piece -> events.send(name(stream), Map.of("data", new String(piece, UTF_8))));
    }

    private static String name(Output stream) {
        return stream == Output.STDOUT ? "stdout" : "stderr";
    }

    /** Tells the client that the request is alive. */
    private interface Heartbeat {
        void send() throws IOException;
    }

    private static Completion await(Exchange exchange, Execution execution, Heartbeat heartbeat) {
        try {
            do {
                Optional<Completion> end = execution.await(Exchange.POLL_INTERVAL);
                if (end.isPresent()) {
                    return end.get();
                }
                heartbeat.send();
            } while (!exchange.isAbandoned());
        } catch (IOException e) {
            // The client is gone.
        }
        execution.cancel();
        return execution.await();
    }

    private static Map<String, @Nullable Object> completionFields(Completion end, List<String> notices) {
        var members = new LinkedHashMap<String, @Nullable Object>();
        members.put("outcome", end.outcome().label());
        members.put("exitCode", end.exitCode().isPresent() ? end.exitCode().getAsInt() : null);
        if (end.outcome() instanceof Outcome.Lost lost) {
            members.put("reason", lost.reason());
        }
        members.put("durationMs", end.duration().toMillis());
        members.put("notices", notices);
        return members;
    }
}
