package dev.mikan.spi;

/** The setting {@code sandbox.network}. */
public enum Network {
    BRIDGE,
    NONE,

    /** No network, as with {@link #NONE}, but for the helper of a {@link RelayConnector}. */
    FILTERED
}
