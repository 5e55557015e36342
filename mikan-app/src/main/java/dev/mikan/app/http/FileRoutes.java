package dev.mikan.app.http;

import dev.mikan.SandboxFiles;
import dev.mikan.app.http.Route.Access;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Files, streamed both ways. */
final class FileRoutes {
    static final String BYTES = "application/octet-stream";

    private record Entry(String name, String type, long size) {}

    private FileRoutes() {}

    static List<Route> routes(BodyReader bodies) {
        return List.of(
                Route.of("GET C/files?path", Access.CONVERSATION, FileRoutes::read),
                Route.of("PUT C/files?path", Access.CONVERSATION, FileRoutes::write),
                Route.of("DELETE C/files?path&recursive", Access.CONVERSATION, FileRoutes::delete),
                Route.of("POST C/edit", Access.CONVERSATION, exchange -> edit(exchange, bodies)),
                Route.of("GET C/dir?path", Access.CONVERSATION, FileRoutes::list));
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

    private static void list(Exchange exchange) throws IOException {
        exchange.reply(
                200,
                exchange.sandbox().files().list(exchange.query().text("path").orElse(".")).stream()
                        .map(entry ->
                                new Entry(entry.name(), entry.type().name().toLowerCase(Locale.ROOT), entry.size()))
                        .toList());
    }
}
