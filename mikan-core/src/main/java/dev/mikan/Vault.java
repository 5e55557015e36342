package dev.mikan;

import java.util.List;
import java.util.Map;

/** Stored credentials. A change is atomic, and shows at the next command. Values can never be read back. */
public interface Vault {
    /** The most bytes in a file credential. */
    int MAX_FILE_BYTES = 10 << 20;

    /** A stored file, and where it appears in the sandbox: an absolute path, or one that starts with {@code ~/}. */
    record StoredFile(String name, String target) {}

    /** The vault's key, such as {@code d123}, or {@code shared/NAME} for a shared profile. */
    String name();

    /** Whether this is the one vault that all conversations have, as in {@code container:}. */
    default boolean isCommon() {
        return false;
    }

    /** The variables' names, sorted. */
    List<String> envNames();

    /** Stores a variable, in place of one of that name. {@link EnvName} has the rules for both parts. */
    void putEnv(String name, String value);

    /** Stores all of the variables, or none. */
    void putEnv(Map<String, String> variables);

    /** Returns whether the variable was there. */
    boolean removeEnv(String name);

    /**
     * Stores all the variables of a {@code .env} file, or none, and returns their names.
     *
     * @param source what error messages call the file
     */
    List<String> importEnv(byte[] content, String source);

    /** The file credentials, sorted by name. */
    List<StoredFile> files();

    /** Stores a file. It keeps the target that it had; a new one appears at its name's default. */
    void putFile(String name, byte[] content);

    /** Stores a file that appears at {@code target}. */
    void putFile(String name, byte[] content, String target);

    /** Returns whether the file was there. */
    boolean removeFile(String name);

    /** A mask for the variables' values and the text files that are stored now. */
    SecretMask mask();
}
