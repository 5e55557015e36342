package dev.mikan;

import java.util.Locale;

/** How much of the workspace a sandbox sees under {@code /workspace}. */
public enum WorkspaceMount {
    /** Its own directory, and the shared {@code MEMORY.md}, {@code skills} and {@code events}. */
    PRIVATE,
    /** All of it, other conversations' directories included. */
    FULL;

    /** The name used in settings and chat. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
