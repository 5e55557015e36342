package dev.mikan.app.http;

import dev.mikan.FileInfo;
import dev.mikan.FileWatch;
import dev.mikan.MikanException;
import dev.mikan.SandboxFiles;
import dev.mikan.app.http.Route.Access;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Files, streamed both ways. */
final class FileRoutes {
    static final String BYTES = "application/octet-stream";

    private record Entry(String name, String type, long size) {}

    private record Info(
            String path,
            String type,
            long size,
            String mode,
            String owner,
            String group,
            String modified,
            @Nullable String linkTarget) {}

    private FileRoutes() {}

    static List<Route> routes(BodyReader bodies) {
        return List.of(
                Route.of("GET C/files?path", Access.CONVERSATION, FileRoutes::read),
                Route.of("PUT C/files?path", Access.CONVERSATION, FileRoutes::write),
                Route.of("DELETE C/files?path&recursive", Access.CONVERSATION, FileRoutes::delete),
                Route.of("POST C/edit", Access.CONVERSATION, exchange -> edit(exchange, bodies)),
                Route.of("GET C/dir?path", Access.CONVERSATION, FileRoutes::list),
                Route.of("PUT C/dir?path", Access.CONVERSATION, FileRoutes::createDirectory),
                Route.of("GET C/stat?path", Access.CONVERSATION, FileRoutes::stat),
                Route.of("POST C/rename", Access.CONVERSATION, exchange -> rename(exchange, bodies)),
                Route.of("GET C/watch?path&recursive", Access.CONVERSATION, FileRoutes::watch));
    }

    private static void read(Exchange exchange) throws IOException {
        OutputStream out = exchange.stream(BYTES);
        exchange.sandbox().files().read(exchange.requiredQuery("path"), out);
        out.close();
    }

    private static void write(Exchange exchange) throws IOException {
        SandboxFiles files = exchange.sandbox().files();
        String path = exchange.requiredQuery("path");
        files.write(path, exchange.body());
        files.warningIfNotKept(path).ifPresent(warning -> exchange.setHeader("Mikan-Notice", warning));
        exchange.reply(204);
    }

    private static void edit(Exchange exchange, BodyReader bodies) throws IOException {
        RequestFields body = bodies.fields(exchange, "path", "oldText", "newText", "replaceAll");
        String path = body.requiredText("path");
        String oldText = body.requiredText("oldText");
        String newText = body.requiredText("newText");
        SandboxFiles files = exchange.sandbox().files();
        int replaced = 1;
        if (body.flag("replaceAll")) {
            replaced = files.replaceAll(path, oldText, newText);
        } else {
            files.edit(path, oldText, newText);
        }
        files.warningIfNotKept(path).ifPresent(warning -> exchange.setHeader("Mikan-Notice", warning));
        exchange.reply(200, Map.of("replaced", replaced));
    }

    private static void delete(Exchange exchange) throws IOException {
        String path = exchange.requiredQuery("path");
        if (exchange.query().flag("recursive")) {
            exchange.sandbox().files().deleteRecursively(path);
        } else {
            exchange.sandbox().files().delete(path);
        }
        exchange.reply(204);
    }

    private static void createDirectory(Exchange exchange) throws IOException {
        exchange.reply(
                200, Map.of("created", exchange.sandbox().files().createDirectory(exchange.requiredQuery("path"))));
    }

    private static void stat(Exchange exchange) throws IOException {
        FileInfo file = exchange.sandbox().files().stat(exchange.requiredQuery("path"));
        exchange.reply(
                200,
                new Info(
                        file.path(),
                        label(file.type()),
                        file.size(),
                        String.format(Locale.ROOT, "%04o", file.mode()),
                        file.owner(),
                        file.group(),
                        file.modified().toString(),
                        file.linkTarget().orElse(null)));
    }

    private static void rename(Exchange exchange, BodyReader bodies) throws IOException {
        RequestFields body = bodies.fields(exchange, "from", "to");
        exchange.sandbox().files().rename(body.requiredText("from"), body.requiredText("to"));
        exchange.reply(204);
    }

    /** The reply begins once the watch is in place. */
    private static void watch(Exchange exchange) throws IOException {
        String path = exchange.requiredQuery("path");
        var events = new EventStream(exchange);
        try (FileWatch watch =
                exchange.sandbox().files().watch(path, exchange.query().flag("recursive"))) {
            while (!exchange.isAbandoned()) {
                events.keepAlive();
                for (FileWatch.Change change : watch.poll(Exchange.POLL_INTERVAL)) {
                    events.send("change", Map.of("kind", label(change.kind()), "path", change.path()));
                }
            }
            if (exchange.abortReason().isPresent()) {
                events.send("error", exchange.abortReason().get().body());
            }
        } catch (MikanException e) {
            if (!events.isOpen()) {
                throw e;
            }
            events.send("error", Problem.of(e).body());
        }
        events.end();
    }

    private static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                exchange.sandbox().files().list(exchange.query().text("path").orElse(".")).stream()
                        .map(entry -> new Entry(entry.name(), label(entry.type()), entry.size()))
                        .toList());
    }
}
