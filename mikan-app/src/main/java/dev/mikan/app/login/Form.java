package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.util.TextFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.eclipse.jetty.http.MimeTypes;
import org.eclipse.jetty.http.MultiPart;
import org.eclipse.jetty.http.MultiPartConfig;
import org.eclipse.jetty.http.MultiPartFormData;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.FormFields;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/** One of the page's forms as it was posted. */
final class Form {
    private static final int MAX_BYTES = Vault.MAX_FILE_BYTES + (1 << 20);
    private static final int MAX_KEPT_CHARS = 1 << 20;

    /** Parts stay in memory, so that no credential is written to the temporary directory. */
    private static final MultiPartConfig MULTIPART = new MultiPartConfig.Builder()
            .maxSize(MAX_BYTES)
            .maxPartSize(MAX_BYTES)
            .maxMemoryPartSize(MAX_BYTES)
            .build();

    private final Map<String, String> fields = new HashMap<>();
    private @Nullable Upload upload;

    record Upload(String name, ByteBuffer content) {}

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
            throw new MikanException(Kind.INVALID, "The form arrived damaged or too large. Try again.");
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
    String text(String name) {
        return fields.getOrDefault(name, "").replace("\r\n", "\n");
    }

    Optional<Upload> upload() {
        return Optional.ofNullable(upload);
    }

    /** Finish is a second button of the form that stores, so that what was typed there is not lost. */
    boolean finishes() {
        return line("action").equals("finish") || line("then").equals("finish");
    }

    boolean holdsSomethingToStore() {
        Stream<String> ofPreset = Preset.byId(line("action")).stream()
                .flatMap(preset -> preset.fields().stream())
                .map(field -> field.names().getFirst());
        return upload != null
                || Stream.concat(Stream.of("value", "content"), ofPreset)
                        .anyMatch(name -> !line(name).isEmpty());
    }

    /** Whether a variable's name is, by its looks, the secret in the wrong field. */
    boolean hasSecretAsName() {
        String name = line("name");
        boolean random = Stream.of(name.split("_", -1))
                .anyMatch(word -> word.length() >= 16
                        && (count(word, Character::isDigit) >= 3
                                || (count(word, Character::isUpperCase) >= 6
                                        && count(word, Character::isLowerCase) >= 6)));
        boolean valueIsAName = line("value").matches("([A-Z0-9]+_)+(TOKEN|KEY|KEY_ID|SECRET|PASSWORD)");
        return line("action").equals("variable")
                && (random || (valueIsAName && !name.matches("[A-Z0-9]+(_[A-Z0-9]+)+")));
    }

    private static long count(String word, IntPredicate kind) {
        return word.chars().filter(kind).count();
    }

    /** What goes back into the fields after an error, so that the sender can correct it there. */
    Map<String, String> toCorrect() {
        var kept = new HashMap<String, String>();
        boolean swapped = hasSecretAsName()
                || (line("action").equals("variable") && !line("name").isEmpty() && !EnvName.isValid(line("name")));
        // The name's field is the one that is not masked.
        fields.keySet().stream()
                .filter(name -> !swapped || "hosts".equals(name))
                .filter(name -> text(name).length() <= MAX_KEPT_CHARS)
                .forEach(name -> kept.put(name, text(name)));
        return kept;
    }
}
