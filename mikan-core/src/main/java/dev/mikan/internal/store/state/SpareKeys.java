package dev.mikan.internal.store.state;

import dev.mikan.spi.Spares;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Finds spares by what they keep in the state directory. */
public final class SpareKeys {
    private SpareKeys() {}

    /** The keys of the spares that have an entry in this directory. The caller may change the set. */
    public static Set<String> in(Path directory) {
        return PrivateFiles.entries(directory).stream()
                .map(entry -> entry.getFileName().toString())
                .filter(Spares::isSpare)
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
