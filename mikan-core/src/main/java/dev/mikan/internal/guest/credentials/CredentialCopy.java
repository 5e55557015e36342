package dev.mikan.internal.guest.credentials;

import dev.mikan.Vault;
import dev.mikan.internal.store.vault.CredentialFile;
import dev.mikan.internal.util.Hex;
import java.util.Optional;

/**
 * A file credential on its way to a sandbox.
 *
 * @param stamp changes whenever the file is stored again, even with the same content
 */
record CredentialCopy(CredentialFile file, String stamp) {
    /** How the name of every copy begins. credentials.sh knows mikan's links by it. */
    private static final String PREFIX = "mikan-credential-";

    /** Reads the file, and gives nothing if it has just been deleted. */
    static Optional<CredentialCopy> of(CredentialFile file) {
        // A file that is too large is stamped unread, and reported when it is due.
        Optional<byte[]> content = file.size() > Vault.MAX_FILE_BYTES ? Optional.of(new byte[0]) : file.read();
        return content.map(bytes -> new CredentialCopy(file, Hex.sha256(file + Hex.sha256(bytes))));
    }

    /** The name of its copy, which stays the same when the file is rotated. */
    String copyName() {
        return PREFIX + Hex.sha256(file.name()).substring(0, 16);
    }

    byte[] content() {
        return file.read().orElseGet(() -> new byte[0]);
    }
}
