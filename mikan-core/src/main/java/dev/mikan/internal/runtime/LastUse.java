package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Mode;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** The mode and workspace of the last managed sandbox, so that {@code mikan ls} needs no flags. */
record LastUse(Mode mode, Path workspace) {
    private static final String FILE = "last-use";

    static Optional<LastUse> read(Path stateRoot) {
        return PrivateFiles.read(stateRoot.resolve(FILE))
                .map(content -> new String(content, UTF_8).split("\n", 2))
                .filter(lines -> lines.length == 2)
                .map(lines -> new LastUse(Mode.parse(lines[0]), Path.of(lines[1])));
    }

    void write(Path stateRoot) {
        byte[] content = (mode + "\n" + workspace).getBytes(UTF_8);
        Path file = stateRoot.resolve(FILE);
        if (!Arrays.equals(content, PrivateFiles.read(file).orElse(null))) {
            PrivateFiles.write(file, content);
        }
    }
}
