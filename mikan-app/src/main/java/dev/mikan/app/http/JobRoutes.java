package dev.mikan.app.http;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.app.http.Route.Access;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Background jobs. */
final class JobRoutes {
    private JobRoutes() {}

    static List<Route> routes(BodyReader bodies) {
        return List.of(
                Route.of("POST C/jobs", Access.CONVERSATION, exchange -> start(exchange, bodies)),
                Route.of("GET C/jobs", Access.CONVERSATION, JobRoutes::list),
                Route.of("GET C/jobs/{job}", Access.CONVERSATION, JobRoutes::get),
                Route.of("DELETE C/jobs/{job}", Access.CONVERSATION, JobRoutes::kill),
                Route.of("GET C/jobs/{job}/output?offset", Access.CONVERSATION, JobRoutes::output));
    }

    private static Map<String, @Nullable Object> fields(Job job) {
        var fields = new LinkedHashMap<String, @Nullable Object>();
        fields.put("id", job.id());
        fields.put("command", job.command());
        fields.put("state", job.state().label());
        fields.put("exitCode", job.exitCode().isPresent() ? job.exitCode().getAsInt() : null);
        fields.put("started", job.started().toString());
        fields.put("outputBytes", job.outputBytes());
        return fields;
    }

    private static void start(Exchange exchange, BodyReader bodies) throws IOException {
        RequestFields body = bodies.fields(exchange, "command", "cwd", "env", "id");
        Command command = ExecRoute.command(body);
        Jobs jobs = exchange.sandbox().jobs();
        exchange.reply(
                201, fields(body.text("id").map(id -> jobs.start(id, command)).orElseGet(() -> jobs.start(command))));
    }

    private static void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                exchange.sandbox().jobs().list().stream().map(JobRoutes::fields).toList());
    }

    private static void get(Exchange exchange) throws IOException {
        exchange.reply(200, fields(exchange.sandbox().jobs().get(exchange.variable("job"))));
    }

    private static void kill(Exchange exchange) throws IOException {
        exchange.reply(200, fields(exchange.sandbox().jobs().kill(exchange.variable("job"))));
    }

    private static void output(Exchange exchange) throws IOException {
        long offset = exchange.query().count("offset", 0).orElse(0L);
        OutputStream out = exchange.stream(FileRoutes.BYTES);
        exchange.sandbox().jobs().output(exchange.variable("job"), offset, out);
        out.close();
    }
}
