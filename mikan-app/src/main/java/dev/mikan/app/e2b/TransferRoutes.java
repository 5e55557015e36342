package dev.mikan.app.e2b;

import dev.mikan.MikanException;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.zip.GZIPInputStream;

/** envd's route for the content of files, which is streamed both ways. */
final class TransferRoutes {
    private static final int MAX_FILES = 10_000;

    private TransferRoutes() {}

    static Map<String, EnvdRoute> routes() {
        return Map.of("GET /files", TransferRoutes::read, "POST /files", TransferRoutes::write);
    }

    static RequestFields query(Call call) {
        return call.query("path", "username", "signature", "signature_expiration");
    }

    private static void read(Call call, E2bSandbox owner) throws IOException {
        RequestFields query = query(call);
        owner.user().check(query.text("username").orElse(""));
        String path = owner.user().resolve(query.requiredText("path"));
        OutputStream out = call.replyWithBytes();
        owner.sandbox().files().read(path, out);
        out.close();
    }

    /** The body is one file's bytes, or a form with any number of files. Those before one that fails stay written. */
    private static void write(Call call, E2bSandbox owner) throws IOException {
        RequestFields query = query(call);
        owner.user().check(query.text("username").orElse(""));
        if (call.headers().stream().anyMatch(header -> header.getLowerCaseName().startsWith("x-metadata-"))) {
            throw E2bError.lacks("metadata on files", "Write it to a file of its own.");
        }
        InputStream body = switch (call.header("Content-Encoding")) {
            case "", "identity" -> call.body();
            case "gzip" -> new GZIPInputStream(call.body());
            default -> throw E2bError.lacks("that Content-Encoding", "Use gzip, or none.");
        };
        String type = call.header("Content-Type");
        if (!type.toLowerCase(Locale.ROOT).startsWith("multipart/")) {
            call.reply(200, List.of(store(owner, query.requiredText("path"), body)));
            return;
        }
        var form = new FormFiles(body, type);
        var written = new ArrayList<Map<String, String>>();
        for (Optional<String> name = form.nextFile(); name.isPresent(); name = form.nextFile()) {
            if (written.size() == (query.isEmpty("path") ? MAX_FILES : 1)) {
                throw new E2bError(
                        Code.INVALID,
                        "A request takes 10,000 files, or one if it names a path. Send the rest in another.");
            }
            written.add(store(owner, query.isEmpty("path") ? name.get() : query.requiredText("path"), form));
        }
        call.reply(200, written);
    }

    private static Map<String, String> store(E2bSandbox owner, String given, InputStream content) {
        String path = owner.user().resolve(given);
        try {
            owner.sandbox().files().write(path, content);
        } catch (MikanException e) {
            String message = String.valueOf(e.getMessage());
            // A write is too large only past sandbox.disk.
            boolean full = e.kind() == MikanException.Kind.TOO_LARGE || message.contains("No space left on device");
            throw full ? new E2bError(Code.NO_SPACE, message) : e;
        }
        return Map.of("name", path.substring(path.lastIndexOf('/') + 1), "path", path, "type", "file");
    }
}
