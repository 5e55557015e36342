package dev.mikan.backends.local;

import java.nio.file.Path;

/** One part of a sandbox's file system. For a {@link Kind#LINK}, {@code source} is what the link says. */
record JailMount(Kind kind, Path source, String target, boolean readOnly) {
    enum Kind {
        /** A host path that every user can reach. */
        SYSTEM,
        /** A host path that the settings add. */
        EXTRA,
        /** A host path whose owner the sandbox's user stands in for. */
        OWN,
        /** An empty directory, which covers {@code source}. */
        MASK,
        LINK
    }

    static JailMount system(Path source, String target) {
        return new JailMount(Kind.SYSTEM, source, target, true);
    }

    static JailMount own(Path source, String target, boolean readOnly) {
        return new JailMount(Kind.OWN, source, target, readOnly);
    }

    static JailMount link(Path text, String target) {
        return new JailMount(Kind.LINK, text, target, true);
    }
}
