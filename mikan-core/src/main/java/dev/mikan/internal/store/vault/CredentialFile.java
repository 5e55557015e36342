package dev.mikan.internal.store.vault;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Optional;

/**
 * A file credential as it lies on disk. Two are equal only if the file's time, size and identity are.
 *
 * @param target absolute, or starting with {@code ~/}
 */
public record CredentialFile(String name, String target, Path path, FileTime modified, long size, String identity) {
    /** Its content, or nothing if it has just been deleted. */
    public Optional<byte[]> read() {
        if (size > Vault.MAX_FILE_BYTES) {
            throw tooLarge(name);
        }
        return PrivateFiles.read(path);
    }

    static MikanException tooLarge(String name) {
        return new MikanException(
                Kind.TOO_LARGE,
                "The file " + Text.quoted(name) + " is over the vault's limit of 10 MiB. Keep it in the workspace.");
    }
}
