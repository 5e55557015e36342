package dev.mikan.spi;

import java.io.IOException;

/**
 * Starts mikan's helper in the network of a {@link Network#FILTERED} sandbox, and connects to its three streams. The
 * helper is one of {@link NetworkFiles}, and its argument is {@code relay}. It ends when its stdin does.
 */
public interface RelayConnector {
    /**
     * Starts one helper. The receiver may be called before this returns.
     *
     * @throws IOException if the sandbox is not there now
     */
    ShellConnector.Channel open(ShellConnector.Receiver receiver) throws IOException;

    /**
     * Where the sandbox has copies of the {@link NetworkFiles}: brings them up to date. It is called before each command,
     * so it must be cheap while the files stay the same.
     */
    default void refreshFiles() throws IOException {}

    /**
     * Whether the helper is a process of a sandbox that other mikan processes use too, as in a container. They then take
     * turns to run it.
     */
    default boolean isInSharedGuest() {
        return true;
    }
}
