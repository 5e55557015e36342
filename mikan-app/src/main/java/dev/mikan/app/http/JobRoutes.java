package dev.mikan.app.http;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.Signal;
import dev.mikan.app.http.Route.Access;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.eclipse.jetty.io.EofException;
import org.jspecify.annotations.Nullable;

/** Background jobs. */
final class JobRoutes {
    private static final Duration MAX_WAIT = Duration.ofMinutes(10);

    private JobRoutes() {}

    static List<Route> routes(BodyReader bodies) {
        return List.of(
                Route.of("POST C/jobs", Access.CONVERSATION, exchange -> start(exchange, bodies)),
                Route.of("GET C/jobs", Access.CONVERSATION, JobRoutes::list),
                Route.of("GET C/jobs/{job}", Access.CONVERSATION, JobRoutes::get),
                Route.of("DELETE C/jobs/{job}", Access.CONVERSATION, JobRoutes::kill),
                Route.of("POST C/jobs/{job}/signal", Access.CONVERSATION, exchange -> signal(exchange, bodies)),
                Route.of("GET C/jobs/{job}/output?offset&wait", Access.CONVERSATION, JobRoutes::output));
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
        RequestFields body = bodies.fields(exchange, "command", "cwd", "env", "id", "shell");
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

    private static void signal(Exchange exchange, BodyReader bodies) throws IOException {
        Signal signal = Signal.parse(bodies.fields(exchange, "signal").requiredText("signal"));
        exchange.reply(200, fields(exchange.sandbox().jobs().signal(exchange.variable("job"), signal)));
    }

    private static void output(Exchange exchange) throws IOException {
        long offset = exchange.query().count("offset", 0).orElse(0L);
        Job job = await(exchange, offset, waitOf(exchange.query()));
        long end = Math.max(offset, job.outputBytes());
        exchange.setHeader("Mikan-Next-Offset", String.valueOf(end));
        exchange.setHeader("Mikan-Job-State", job.state().label());
        OutputStream out = exchange.stream(FileRoutes.BYTES);
        exchange.sandbox().jobs().output(job.id(), offset, end, out);
        out.close();
    }

    private static Duration waitOf(RequestFields query) {
        if (query.text("wait").orElse("0").matches("0+(\\.0+)?")) {
            return Duration.ZERO;
        }
        return query.seconds("wait")
                .filter(wait -> wait.compareTo(MAX_WAIT) < 0)
                .orElse(MAX_WAIT);
    }

    /** Waits on another thread, so that this one can see the client hang up, its token revoked or the server stop. */
    private static Job await(Exchange exchange, long offset, Duration limit) throws IOException {
        Jobs jobs = exchange.sandbox().jobs();
        String id = exchange.variable("job");
        if (limit.isZero()) {
            return jobs.get(id);
        }
        var waiting = new FutureTask<>(() -> jobs.await(id, offset, limit));
        Thread.startVirtualThread(waiting);
        try {
            while (!exchange.isAbandoned()) {
                try {
                    return waiting.get(Exchange.POLL_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
                } catch (TimeoutException e) {
                    // Look at the client again.
                }
            }
            throw exchange.abortReason().orElseThrow(() -> new EofException("The client hung up"));
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e);
        } catch (InterruptedException e) {
            throw Problem.shuttingDown();
        } finally {
            waiting.cancel(true);
        }
    }
}
