package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.util.TextFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.eclipse.jetty.http.MimeTypes;
import org.eclipse.jetty.http.MultiPart;
import org.eclipse.jetty.http.MultiPartConfig;
import org.eclipse.jetty.http.MultiPartFormData;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.FormFields;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/** One of the page's forms as it was posted, and the change that it asks of a vault. */
final class Form {
    private static final int MAX_BYTES = Vault.MAX_FILE_BYTES + (1 << 20);

    /** Parts stay in memory, so that no credential is written to the temporary directory. */
    private static final MultiPartConfig MULTIPART = new MultiPartConfig.Builder()
            .maxSize(MAX_BYTES)
            .maxPartSize(MAX_BYTES)
            .maxMemoryPartSize(MAX_BYTES)
            .build();

    private final Map<String, String> fields = new HashMap<>();
    private @Nullable Upload upload;

    private record Upload(String name, ByteBuffer content) {}

    /** Reads the request's body. */
    Form(Request request) {
        if (request.getLength() > MAX_BYTES) {
            discardBody(request);
            throw new MikanException(Kind.TOO_LARGE, "That is over the vault's limit of 10 MiB for a file.");
        }
        String type = request.getHeaders().get("Content-Type");
        try {
            if (type != null && MimeTypes.getBaseType(type) == MimeTypes.Type.MULTIPART_FORM_DATA) {
                readParts(request, type);
            } else {
                FormFields.getFields(request, FormFields.MAX_FIELDS_DEFAULT, MAX_BYTES)
                        .forEach(field -> fields.put(field.getName(), field.getValue()));
            }
        } catch (IOException | RuntimeException e) {
            throw invalid("The form arrived damaged or too large. Try again.");
        }
    }

    private void readParts(Request request, String type) throws IOException {
        try (MultiPartFormData.Parts parts = MultiPartFormData.getParts(request, request, type, MULTIPART)) {
            for (MultiPart.Part part : parts) {
                if (part.getFileName() == null) {
                    fields.putIfAbsent(part.getName(), part.getContentAsString(UTF_8));
                } else if ("upload".equals(part.getName())
                        && !part.getFileName().isEmpty()) {
                    upload = new Upload(part.getFileName(), Content.Source.asByteBuffer(part.createContentSource()));
                }
            }
        }
    }

    /** A browser shows the response only after it has sent the whole body, so a refused one must still be read. */
    static void discardBody(Request request) {
        try {
            Content.Source.asInputStream(request).skipNBytes(Math.min(request.getLength(), 10L * MAX_BYTES));
        } catch (IOException e) {
            // The browser has gone, and will not see the response either.
        }
    }

    /** A field without the spaces that pasting adds, or empty. */
    String line(String name) {
        return TextFiles.trim(text(name));
    }

    boolean has(String name) {
        return fields.containsKey(name);
    }

    /** Browsers send each line break as CRLF, whatever was pasted. */
    private String text(String name) {
        return fields.getOrDefault(name, "").replace("\r\n", "\n");
    }

    /**
     * Applies the form to the vault, and returns the confirmation to show. No form lifts a binding: one with no hosts
     * leaves a bound name bound.
     */
    String apply(Vault vault, boolean filtered) {
        String action = line("action");
        return switch (action) {
            case "variable" -> storeVariable(vault);
            case "file" -> storeFile(vault);
            case "env" -> stored(vault.importEnv(text("content").getBytes(UTF_8), "The pasted text"), vault);
            case "delete-variable" -> deleted(vault.removeEnv(text("name")));
            case "delete-file" -> deleted(vault.removeFile(text("name")));
            default ->
                storePreset(
                        Preset.byId(action).orElseThrow(() -> invalid("The page has no such form. Load it again.")),
                        vault,
                        filtered);
        };
    }

    private String storeVariable(Vault vault) {
        String value = line("value");
        if (value.isEmpty()) {
            throw invalid("The value is empty. Paste it in.");
        }
        List<String> names = List.of(line("name"));
        vault.putEnv(
                Map.of(line("name"), value.contains("\n") ? text("value") : value),
                bindings(names, OAuthServices.words(line("hosts"))));
        return stored(names, vault);
    }

    private String storePreset(Preset preset, Vault vault, boolean filtered) {
        var variables = new LinkedHashMap<String, String>();
        for (Preset.Field field : preset.fields()) {
            String value = line(field.names().getFirst());
            if (!value.isEmpty()) {
                field.names().forEach(name -> variables.put(name, value));
            } else if (field.required()) {
                throw invalid(field.label() + " is empty. Paste it in.");
            }
        }
        List<String> hosts = filtered && !has("hosts") ? preset.hosts() : OAuthServices.words(line("hosts"));
        vault.putEnv(variables, bindings(preset.secretNames(), hosts));
        return stored(variables.keySet(), vault);
    }

    private static Map<String, List<String>> bindings(List<String> names, List<String> hosts) {
        return hosts.isEmpty() ? Map.of() : names.stream().collect(Collectors.toMap(name -> name, name -> hosts));
    }

    private String storeFile(Vault vault) {
        Upload chosen = upload;
        if ((chosen == null) == line("content").isEmpty()) {
            throw invalid("Choose a file or paste its text: one of the two.");
        }
        String name = line("name").isEmpty() && chosen != null ? chosen.name() : line("name");
        if (name.isEmpty()) {
            throw invalid("Pasted text needs a name, such as .ssh/id_ed25519.");
        }
        // ssh refuses a key with no final newline, which copying usually drops.
        byte[] content = chosen != null
                ? BufferUtil.toArray(chosen.content())
                : (text("content") + (text("content").endsWith("\n") ? "" : "\n")).getBytes(UTF_8);
        if (line("target").isEmpty()) {
            vault.putFile(name, content);
        } else {
            vault.putFile(name, content, line("target"));
        }
        return "Stored " + name + ".";
    }

    /** The confirmation, which says which of the names are bound. */
    static String stored(Collection<String> names, Vault vault) {
        if (names.isEmpty()) {
            throw invalid("The pasted text sets no variable. Write lines such as NAME=value.");
        }
        List<String> bound = names.stream().filter(vault.hosts()::containsKey).toList();
        return "Stored " + String.join(", ", names) + "."
                + (bound.isEmpty() ? "" : " Commands cannot read " + String.join(" or ", bound) + ".");
    }

    private String deleted(boolean present) {
        return present ? "Deleted " + text("name") + "." : text("name") + " was already gone.";
    }

    private static MikanException invalid(String message) {
        return new MikanException(Kind.INVALID, message);
    }
}
