package dev.mikan.app.http;

import dev.mikan.SandboxFiles;
import dev.mikan.app.http.Route.Access;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Locale;

/** Files, streamed both ways. */
final class FileRoutes {
    static final String BYTES = "application/octet-stream";

    private record Entry(String name, String type, long size) {}

    private FileRoutes() {}

    static List<Route> routes() {
        return List.of(
                Route.of("GET C/files?path", Access.CONVERSATION, FileRoutes::read),
                Route.of("PUT C/files?path", Access.CONVERSATION, FileRoutes::write),
                Route.of("DELETE C/files?path", Access.CONVERSATION, FileRoutes::delete),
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

    private static void delete(Exchange exchange) throws IOException {
        exchange.sandbox().files().delete(exchange.requiredQuery("path"));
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
