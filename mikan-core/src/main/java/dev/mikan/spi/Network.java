package dev.mikan.spi;

/** The setting {@code sandbox.network}. */
public enum Network {
    BRIDGE,
    NONE
}
