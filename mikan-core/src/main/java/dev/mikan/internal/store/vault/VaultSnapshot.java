package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.SecretMask;
import dev.mikan.Vault;
import dev.mikan.internal.egress.BoundSecret;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a vault held at one moment, with the values that the public {@link Vault} never gives out. */
public final class VaultSnapshot {
    private static final int MAX_MASKED_FILE_BYTES = 1 << 20;

    private final VaultDirectory directory;
    private final byte[] envFile;
    private final List<CredentialFile> files;
    private final Consumer<String> onUnusable;

    // Both are made at first use: a mode that delivers no variables must not fail on a broken env file.
    private volatile @Nullable Parsed parsed;
    private volatile @Nullable SecretMask mask;

    /** {@code onUnusable} is told of each value that no process can be given. */
    VaultSnapshot(VaultDirectory directory, Consumer<String> onUnusable) {
        this.directory = directory;
        this.envFile = directory.envBytes();
        this.files = directory.files();
        this.onUnusable = onUnusable;
    }

    boolean hasEnvFile(byte[] content) {
        return Arrays.equals(envFile, content);
    }

    boolean hasSameContent(VaultSnapshot other) {
        return Arrays.equals(envFile, other.envFile) && files.equals(other.files);
    }

    /**
     * The variables that commands get as they are, always as the same map. It holds no bound one, and leaves out a value
     * that no process can be given, which would fail every command.
     */
    public Map<String, String> variables() {
        return parsed().variables;
    }

    /** The usable variables that are bound to hosts, sorted by name, always as the same list. */
    public List<BoundSecret> boundSecrets() {
        return parsed().secrets;
    }

    /** Why each bound variable that is missing from {@link #boundSecrets()} is withheld, with the fix. */
    public List<String> bindingFaults() {
        return parsed().bindingFaults;
    }

    String envText() {
        return directory.envText(envFile);
    }

    List<RefreshLine> renewals() {
        return parsed().renewals;
    }

    private Parsed parsed() {
        Parsed known = parsed;
        if (known == null) {
            known = new Parsed(directory.envText(envFile), onUnusable);
            parsed = known;
        }
        return known;
    }

    /**
     * The {@code env} file, sorted into what commands get and what they do not. A name with a bound line is never
     * delivered in the clear, even if that line is damaged. If it also has a plain line, which an older mikan writes when
     * it is given a new value, neither is used: the plain value was meant to be bound, and the bound one is out of date.
     */
    private static final class Parsed {
        final Map<String, String> variables;
        final List<BoundSecret> secrets;
        final List<String> bindingFaults;
        final List<RefreshLine> renewals;

        /** Every value under a bound name, usable or not. */
        final List<Map.Entry<String, String>> boundValues = new ArrayList<>();

        Parsed(String text, Consumer<String> onUnusable) {
            Map<String, String> plain = EnvFile.parse(text);
            var bound = new ArrayList<BoundSecret>();
            var faults = new ArrayList<String>();
            EnvFile.boundLines(text).forEach((name, line) -> {
                Optional<String> rival = Optional.ofNullable(plain.remove(name));
                rival.ifPresent(value -> boundValues.add(Map.entry(name, value)));
                line.secret().ifPresent(secret -> boundValues.add(Map.entry(name, secret.value())));
                if (line.secret().isEmpty()) {
                    faults.add(damaged(name));
                } else if (rival.isPresent()) {
                    faults.add(name + " is withheld: it is bound to hosts, but an older mikan or an editor gave it a"
                            + " second, unbound value. Store it again.");
                } else {
                    bound.add(line.secret().get());
                }
            });
            for (String name : List.copyOf(plain.keySet())) {
                String value = plain.getOrDefault(name, "");
                if (BoundLine.isInside(value) || RefreshLine.isInside(value)) {
                    plain.remove(name);
                    faults.add(name + " is withheld: its value holds a bound secret's line. Put that on a line of its"
                            + " own in the vault's env file.");
                }
            }
            faults.forEach(onUnusable);
            var usable = new LinkedHashMap<String, String>();
            plain.forEach((name, value) -> {
                try {
                    usable.put(name, new EnvName(name).checkValue(value));
                } catch (MikanException e) {
                    onUnusable.accept(String.valueOf(e.getMessage()));
                }
            });
            variables = Collections.unmodifiableMap(usable);
            secrets = List.copyOf(bound);
            bindingFaults = List.copyOf(faults);
            renewals = EnvFile.refreshLines(text);
        }

        private static String damaged(String name) {
            return name.isEmpty()
                    ? "A #mikan-bound line of the vault's env file is damaged, and names no variable. Delete the line."
                    : name
                            + " is withheld: its line in the vault is damaged. Store it again with its hosts, or remove it.";
        }
    }

    /** The file credentials, sorted by name. */
    public List<CredentialFile> files() {
        return files;
    }

    public SecretMask mask() {
        SecretMask known = mask;
        if (known == null) {
            known = new ValueMask(variables(), textsToMask(), parsed().boundValues);
            mask = known;
        }
        return known;
    }

    /** The texts of as many files as fit, smallest first: a mask takes five times their size in memory. */
    private Map<String, String> textsToMask() {
        var texts = new TreeMap<String, String>();
        long room = MAX_MASKED_FILE_BYTES;
        for (CredentialFile file : files.stream()
                .sorted(Comparator.comparingLong(CredentialFile::size))
                .toList()) {
            if (file.size() <= Math.min(room, EnvName.MAX_VALUE_BYTES)) {
                room -= file.size();
                file.read().ifPresent(bytes -> texts.put(file.name(), new String(bytes, UTF_8)));
            }
        }
        return texts;
    }
}
