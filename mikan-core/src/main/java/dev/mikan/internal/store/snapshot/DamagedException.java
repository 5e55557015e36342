package dev.mikan.internal.store.snapshot;

import java.io.IOException;
import java.nio.file.Path;

/** A file of a snapshot is not as it was written. */
public final class DamagedException extends IOException {
    private static final long serialVersionUID = 1L;

    DamagedException(Path file) {
        super(file + " is damaged");
    }
}
