package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.util.TextFiles;
import io.javalin.config.JavalinConfig;
import io.javalin.config.SizeUnit;
import io.javalin.http.Context;
import io.javalin.http.UploadedFile;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One of the page's forms as it was posted, and the change that it asks of a vault. */
final class Form {
    private static final int MAX_BYTES = Vault.MAX_FILE_BYTES + (1 << 20);

    private final Map<String, List<String>> fields;
    private final @Nullable UploadedFile upload;

    private Form(Map<String, List<String>> fields, @Nullable UploadedFile upload) {
        this.fields = fields;
        this.upload = upload;
    }

    /** Bounds uploads, and keeps them in memory: by default Jetty writes them to the temporary directory. */
    static void configure(JavalinConfig config) {
        config.jetty.multipartConfig.maxInMemoryFileSize(MAX_BYTES, SizeUnit.BYTES);
        config.jetty.multipartConfig.maxTotalRequestSize(MAX_BYTES, SizeUnit.BYTES);
        config.jetty.modifyServletContextHandler(handler -> handler.setMaxFormContentSize(MAX_BYTES));
    }

    static Form read(Context request) {
        if (request.req().getContentLengthLong() > MAX_BYTES) {
            discardBody(request);
            throw new MikanException(Kind.TOO_LARGE, "That is over the vault's limit of 10 MiB for a file.");
        }
        try {
            return new Form(
                    request.formParamMap(), request.isMultipartFormData() ? request.uploadedFile("upload") : null);
        } catch (Exception e) { // Kotlin code throws the servlet API's checked exceptions undeclared.
            throw invalid("The form arrived damaged or too large. Try again.");
        }
    }

    /** A browser shows the answer only once it has sent all, so a file that is refused unseen is read to its end. */
    static void discardBody(Context request) {
        try {
            request.req().getInputStream().skipNBytes(Math.min(request.req().getContentLengthLong(), 10L * MAX_BYTES));
        } catch (IOException e) {
            // The browser has gone, and will not see the answer either.
        }
    }

    /** A field without the spaces that pasting adds, or empty. */
    String line(String name) {
        return TextFiles.trim(text(name));
    }

    /** Browsers send each line break as CRLF, whatever was pasted. */
    private String text(String name) {
        return fields.getOrDefault(name, List.of()).stream()
                .findFirst()
                .orElse("")
                .replace("\r\n", "\n");
    }

    /** Changes the vault, and says how. */
    String apply(Vault vault) {
        String action = line("action");
        return switch (action) {
            case "variable" -> storeVariable(vault);
            case "file" -> storeFile(vault);
            case "env" -> stored(vault.importEnv(text("content").getBytes(UTF_8), "The pasted text"));
            case "delete-variable" -> deleted(vault.removeEnv(text("name")));
            case "delete-file" -> deleted(vault.removeFile(text("name")));
            default ->
                storePreset(
                        Preset.byId(action).orElseThrow(() -> invalid("The page has no such form. Load it again.")),
                        vault);
        };
    }

    private String storeVariable(Vault vault) {
        String value = line("value");
        if (value.isEmpty()) {
            throw invalid("The value is empty. Paste it in.");
        }
        vault.putEnv(line("name"), value.contains("\n") ? text("value") : value);
        return stored(List.of(line("name")));
    }

    private String storePreset(Preset preset, Vault vault) {
        var variables = new LinkedHashMap<String, String>();
        for (Preset.Field field : preset.fields()) {
            String value = line(field.names().getFirst());
            if (!value.isEmpty()) {
                field.names().forEach(name -> variables.put(name, value));
            } else if (field.required()) {
                throw invalid(field.label() + " is empty. Paste it in.");
            }
        }
        vault.putEnv(variables);
        return stored(variables.keySet());
    }

    private String storeFile(Vault vault) {
        UploadedFile chosen = upload == null || upload.filename().isEmpty() ? null : upload;
        if ((chosen == null) == line("content").isEmpty()) {
            throw invalid("Choose a file or paste its text: one of the two.");
        }
        String name = line("name").isEmpty() && chosen != null ? chosen.filename() : line("name");
        if (name.isEmpty()) {
            throw invalid("Pasted text needs a name, such as .ssh/id_ed25519.");
        }
        // ssh refuses a key with no final newline, which copying usually drops.
        byte[] content = chosen != null
                ? bytes(chosen)
                : (text("content") + (text("content").endsWith("\n") ? "" : "\n")).getBytes(UTF_8);
        if (line("target").isEmpty()) {
            vault.putFile(name, content);
        } else {
            vault.putFile(name, content, line("target"));
        }
        return stored(List.of(name));
    }

    private static byte[] bytes(UploadedFile file) {
        try (InputStream in = file.content()) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw invalid("The file arrived damaged. Try again.");
        }
    }

    private static String stored(Collection<String> names) {
        if (names.isEmpty()) {
            throw invalid("The pasted text sets no variable. Write lines such as NAME=value.");
        }
        return "Stored " + String.join(", ", names) + ".";
    }

    private String deleted(boolean present) {
        return present ? "Deleted " + text("name") + "." : text("name") + " was already gone.";
    }

    private static MikanException invalid(String message) {
        return new MikanException(Kind.INVALID, message);
    }
}
