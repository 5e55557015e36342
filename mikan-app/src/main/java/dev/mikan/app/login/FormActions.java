package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.eclipse.jetty.util.BufferUtil;

/** Makes the change that a form asks of a vault. No form lifts a binding: one with no hosts leaves a bound name bound. */
record FormActions(Form form, Vault vault, boolean filtered) {
    VaultChange apply() {
        String action = form.line("action");
        return switch (action) {
            case "variable" -> storeVariable();
            case "file" -> storeFile();
            case "env" -> importEnv();
            case "delete-variable" -> deleted(vault.removeEnv(form.text("name")), List.of(form.text("name")));
            case "delete-file" -> deleteFile();
            default ->
                storePreset(
                        Preset.byId(action).orElseThrow(() -> invalid("The page has no such form. Load it again.")));
        };
    }

    private VaultChange storeVariable() {
        if (form.hasSecretAsName()) {
            throw invalid(
                    "The name looks like a secret, so nothing was stored. Put a name such as NPM_TOKEN in the first"
                            + " field, and the secret in the second. If the name is right, use Paste a .env.");
        }
        String value = form.line("value");
        if (value.isEmpty()) {
            throw invalid("The value is empty. Paste it in.");
        }
        List<String> names = List.of(form.line("name"));
        vault.putEnv(
                Map.of(form.line("name"), value.contains("\n") ? form.text("value") : value),
                bindings(names, OAuthServices.words(form.line("hosts"))));
        return VaultChange.stored(names, vault);
    }

    private VaultChange importEnv() {
        List<String> names = vault.importEnv(form.text("content").getBytes(UTF_8), "The pasted text");
        if (names.isEmpty()) {
            throw invalid("The pasted text sets no variable. Write lines such as NAME=value.");
        }
        return VaultChange.stored(names, vault);
    }

    private VaultChange storePreset(Preset preset) {
        var variables = new LinkedHashMap<String, String>();
        for (Preset.Field field : preset.fields()) {
            String value = form.line(field.names().getFirst());
            if (!value.isEmpty()) {
                Preset.withStoredAliases(field.names(), vault).forEach(name -> variables.put(name, value));
            } else if (field.required()) {
                throw invalid(field.label() + " is empty. Paste it in.");
            }
        }
        List<String> hosts = filtered && !form.has("hosts") ? preset.hosts() : OAuthServices.words(form.line("hosts"));
        vault.putEnv(variables, bindings(Preset.withStoredAliases(preset.secretNames(), vault), hosts));
        return VaultChange.stored(variables.keySet(), vault);
    }

    private static Map<String, List<String>> bindings(List<String> names, List<String> hosts) {
        return hosts.isEmpty() ? Map.of() : names.stream().collect(Collectors.toMap(name -> name, name -> hosts));
    }

    private VaultChange storeFile() {
        Optional<Form.Upload> chosen = form.upload();
        if (chosen.isEmpty() == form.line("content").isEmpty()) {
            throw invalid("Choose a file or paste its text: one of the two.");
        }
        // A browser numbers a second download, as in "key (1).json".
        String name = chosen.filter(upload -> form.line("name").isEmpty())
                .map(upload -> upload.name().replaceFirst("(?<=.) \\(\\d+\\)(?=(\\.\\w+)?$)", ""))
                .orElse(form.line("name"));
        // ssh refuses a key with no final newline, which copying usually drops.
        String pasted = form.text("content") + (form.text("content").endsWith("\n") ? "" : "\n");
        byte[] content =
                chosen.map(upload -> BufferUtil.toArray(upload.content())).orElseGet(() -> pasted.getBytes(UTF_8));
        Vault.PlacedFile placed = vault.placeFile(name, content, form.line("target"));
        String path = placed.file().target();
        return new VaultChange(
                "Stored " + placed.file().name() + ". "
                        + (placed.replaced() ? "It replaced the file at " : "Its path is ") + path + ".",
                List.of(path),
                List.of());
    }

    private VaultChange deleteFile() {
        List<String> paths = vault.files().stream()
                .filter(file -> file.name().equals(form.text("name")))
                .map(Vault.StoredFile::target)
                .toList();
        return deleted(vault.removeFile(form.text("name")), paths);
    }

    private VaultChange deleted(boolean present, List<String> listedAs) {
        String name = form.text("name");
        return new VaultChange(present ? "Deleted " + name + "." : name + " was already gone.", List.of(), listedAs);
    }

    private static MikanException invalid(String message) {
        return new MikanException(Kind.INVALID, message);
    }
}
