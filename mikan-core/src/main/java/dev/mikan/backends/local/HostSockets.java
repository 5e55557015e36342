package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The unix sockets that this machine's programs have in the file system. */
final class HostSockets {
    private static final Path TABLE = Path.of("/proc/net/unix");
    private static final int COLUMNS = 8;
    private static final int FILE_TYPE = 0xf000;
    private static final int SOCKET = 0xc000;

    private HostSockets() {}

    /** Their real paths. The kernel lists those of mikan's own network namespace, under the names they were bound to. */
    static List<Path> listening() {
        try {
            return new String(Files.readAllBytes(TABLE), UTF_8)
                    .lines()
                    .map(line -> line.split(" +", COLUMNS))
                    .filter(columns -> columns.length == COLUMNS && columns[COLUMNS - 1].startsWith("/"))
                    .map(columns -> columns[COLUMNS - 1])
                    .distinct()
                    .flatMap(HostSockets::find)
                    .toList();
        } catch (IOException e) {
            throw PrivateFiles.failure("read", TABLE, e);
        }
    }

    /** Nothing if the name is stale, or means something only in another mount namespace, such as a sandbox's. */
    private static Stream<Path> find(String name) {
        try {
            Path real = Path.of(name).toRealPath();
            int type = (Integer) Files.getAttribute(real, "unix:mode") & FILE_TYPE;
            return type == SOCKET ? Stream.of(real) : Stream.empty();
        } catch (IOException | InvalidPathException e) {
            return Stream.empty();
        }
    }
}
