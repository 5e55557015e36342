package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.SecretMask;
import dev.mikan.Vault;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
    private volatile @Nullable Map<String, String> variables;
    private volatile @Nullable SecretMask mask;

    /** {@code onUnusable} is told of each value that no process can be given. */
    VaultSnapshot(VaultDirectory directory, Consumer<String> onUnusable) {
        this.directory = directory;
        this.envFile = directory.envBytes();
        this.files = directory.files();
        this.onUnusable = onUnusable;
    }

    boolean hasSameContent(VaultSnapshot other) {
        return Arrays.equals(envFile, other.envFile) && files.equals(other.files);
    }

    /** Always the same map. It leaves out a value that no process can be given, which would fail every command. */
    public Map<String, String> variables() {
        Map<String, String> known = variables;
        if (known == null) {
            var usable = new LinkedHashMap<String, String>();
            EnvFile.parse(directory.envText(envFile)).forEach((name, value) -> {
                try {
                    usable.put(name, new EnvName(name).checkValue(value));
                } catch (MikanException e) {
                    onUnusable.accept(String.valueOf(e.getMessage()));
                }
            });
            known = Collections.unmodifiableMap(usable);
            variables = known;
        }
        return known;
    }

    /** The file credentials, sorted by name. */
    public List<CredentialFile> files() {
        return files;
    }

    public SecretMask mask() {
        SecretMask known = mask;
        if (known == null) {
            known = new ValueMask(variables(), textsToMask());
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
