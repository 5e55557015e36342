package dev.mikan.internal.store.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * The mode and workspace of the last managed sandbox, so that {@code mikan ls} needs no flags.
 *
 * <p>In a copy of the state directory, that workspace is the original's, and a purge there would delete the original's
 * files. So the directory's own path is recorded too, and the workspace is recalled only at that path.
 */
public record LastUse(String mode, Optional<Path> workspace) {
    private static final String FILE = "last-use";
    private static final String LOCATION = "last-use-location";

    /** The most time between the writing of a file and its renaming into place. */
    private static final Duration WRITE_TIME = Duration.ofSeconds(2);

    public static Optional<LastUse> read(StateDirectory state) {
        return text(state, FILE)
                .map(text -> text.split("\n", 2))
                .filter(lines -> lines.length == 2)
                .map(lines -> new LastUse(
                        lines[0],
                        Optional.of(Path.of(lines[1])).filter(path -> Files.isDirectory(path) && isOriginal(state))));
    }

    public static void write(StateDirectory state, String mode, Path workspace) {
        // The location comes second. Otherwise a crash in a copy would leave the original's workspace marked as its
        // own.
        writeIfChanged(state, FILE, mode + "\n" + workspace);
        writeIfChanged(state, LOCATION, state.root().toString());
    }

    private static boolean isOriginal(StateDirectory state) {
        return text(state, LOCATION).map(state.root().toString()::equals).orElseGet(() -> looksUncopied(state.root()));
    }

    /**
     * For a record of the first release, which wrote no location. These are the signs of a copy:
     *
     * <ul>
     *   <li>If it kept the times, the file's status changed long after its content did.
     *   <li>If it did not, the {@code used} files have finer times than the whole milliseconds that mikan sets.
     *   <li>If it is to run beside the original, {@code instance} is missing, or newer than the record.
     * </ul>
     */
    private static boolean looksUncopied(Path root) {
        try {
            Instant written = Files.getLastModifiedTime(root.resolve(FILE)).toInstant();
            Instant changed = ((FileTime) Files.getAttribute(root.resolve(FILE), "unix:ctime")).toInstant();
            for (Path conversation : PrivateFiles.entries(root.resolve("conversations"))) {
                Path used = conversation.resolve("used");
                if (Files.exists(used) && Files.getLastModifiedTime(used).to(TimeUnit.NANOSECONDS) % 1_000_000 != 0) {
                    return false;
                }
            }
            return changed.isBefore(written.plus(WRITE_TIME))
                    && !Files.getLastModifiedTime(root.resolve("instance"))
                            .toInstant()
                            .isAfter(written);
        } catch (IOException e) {
            return false;
        }
    }

    private static Optional<String> text(StateDirectory state, String name) {
        return PrivateFiles.read(state.root().resolve(name)).map(content -> new String(content, UTF_8));
    }

    private static void writeIfChanged(StateDirectory state, String name, String text) {
        if (!text(state, name).equals(Optional.of(text))) {
            PrivateFiles.write(state.root().resolve(name), text.getBytes(UTF_8));
        }
    }
}
