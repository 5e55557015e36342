package dev.mikan.internal.store.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** The mode and workspace of the last managed sandbox, so that {@code mikan ls} needs no flags. */
public record LastUse(String mode, Path workspace) {
    private static final String FILE = "last-use";

    public static Optional<LastUse> read(StateDirectory state) {
        return PrivateFiles.read(state.root().resolve(FILE))
                .map(content -> new String(content, UTF_8).split("\n", 2))
                .filter(lines -> lines.length == 2)
                .map(lines -> new LastUse(lines[0], Path.of(lines[1])));
    }

    public void write(StateDirectory state) {
        byte[] content = (mode + "\n" + workspace).getBytes(UTF_8);
        Path file = state.root().resolve(FILE);
        if (!Arrays.equals(content, PrivateFiles.read(file).orElse(null))) {
            PrivateFiles.write(file, content);
        }
    }
}
