package dev.mikan;

import java.util.List;
import java.util.Map;

/** Stored credentials. A change is atomic, and shows at the next command. Values can never be read back. */
public interface Vault {
    /** The most bytes in a file credential. */
    int MAX_FILE_BYTES = 10 << 20;

    /** The most hosts that a variable can be bound to. */
    int MAX_BOUND_HOSTS = 32;

    /** A stored file, and where it appears in the sandbox: an absolute path, or one that starts with {@code ~/}. */
    record StoredFile(String name, String target) {}

    /** The vault's key, such as {@code d123}, or {@code shared/NAME} for a shared profile. */
    String name();

    /** Whether this is the one vault that all conversations have, as in {@code container:}. */
    default boolean isCommon() {
        return false;
    }

    /** The variables' names, sorted, those that are bound to hosts included. */
    List<String> envNames();

    /**
     * Stores a variable, in place of one of that name. {@link EnvName} has the rules for both parts. A variable that is
     * bound to hosts stays so, here and in every other method that is given no hosts for it.
     */
    void putEnv(String name, String value);

    /** Stores all of the variables, or none. One that gets the same value as a bound one here is bound with it. */
    void putEnv(Map<String, String> variables);

    /**
     * Stores a variable that is bound to hosts. Commands get a placeholder, and the gateway of a filtered network puts the
     * value in for it in the headers of HTTPS requests to these hosts. Where the network is not filtered, commands get
     * nothing. Binding allows no host: see {@link Egress#bindingNotices}.
     *
     * @param value not empty, and with no control character
     * @param hosts such as {@code api.github.com} (port 443), {@code *.example.com} or {@code example.com:8443}. An empty
     *     list lifts the binding, so that commands get this value.
     */
    default void putEnv(String name, String value, List<String> hosts) {
        putEnv(Map.of(name, value), Map.of(name, hosts));
    }

    /**
     * Stores all of the variables, or none.
     *
     * @param hosts for some of those names, as in {@link #putEnv(String, String, List)}
     */
    default void putEnv(Map<String, String> variables, Map<String, List<String>> hosts) {
        if (!hosts.values().stream().allMatch(List::isEmpty)) {
            throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Vault cannot bind a variable to hosts.");
        }
        putEnv(variables);
    }

    /** The hosts of each bound variable, sorted by its name. One whose stored line is damaged has none, and is withheld. */
    default Map<String, List<String>> hosts() {
        return Map.of();
    }

    /**
     * Stores a sign-in's tokens, which a {@link TokenRefresher} renews before they end. That stops for a variable once it
     * is stored again or removed.
     *
     * @param hosts those to bind the access token to. With none, a variable that is bound stays so.
     */
    default void putGrant(OAuthGrant grant, List<String> hosts) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Vault does not implement putGrant().");
    }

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

    /** What {@link #placeFile} stored, and whether a file was at that target before. */
    record PlacedFile(StoredFile file, boolean replaced) {}

    /**
     * Stores a file by its target: it replaces the one that appears there, and no other. So it may get another name.
     *
     * @param name empty to take it from the target
     * @param target empty for the name's default. One that is a directory, such as {@code ~/.ssh}, gets the name added.
     */
    default PlacedFile placeFile(String name, byte[] content, String target) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This Vault does not implement placeFile().");
    }

    /** Returns whether the file was there. */
    boolean removeFile(String name);

    /** A mask for the variables' values and the text files that are stored now. */
    SecretMask mask();
}
