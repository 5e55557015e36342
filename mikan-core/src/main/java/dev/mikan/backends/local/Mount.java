package dev.mikan.backends.local;

import java.nio.file.Path;

/** One part of a sandbox's file system. For a {@link Kind#LINK}, {@code source} is what the link says. */
record Mount(Kind kind, Path source, String target, boolean readOnly) {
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

    static Mount system(Path source, String target) {
        return new Mount(Kind.SYSTEM, source, target, true);
    }

    static Mount own(Path source, String target, boolean readOnly) {
        return new Mount(Kind.OWN, source, target, readOnly);
    }

    static Mount link(Path text, String target) {
        return new Mount(Kind.LINK, text, target, true);
    }
}
