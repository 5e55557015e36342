package dev.mikan;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Files as the sandbox's commands see them. A relative path starts at {@link Sandbox#workingDirectory()}, and one that
 * begins with {@code ~/} at the sandbox's home.
 */
public interface SandboxFiles {
    /** A directory entry. {@code size} is in bytes for a file, and 0 for the other types. */
    record Entry(String name, Type type, long size) {}

    /** What an entry is. A symbolic link is not followed. */
    enum Type {
        FILE,
        DIRECTORY,
        SYMLINK,
        OTHER
    }

    /**
     * What a push or pull copied.
     *
     * @param files how many files and links; directories are not counted
     * @param skipped what was left out, each with the reason
     */
    record Transfer(long files, long bytes, List<String> skipped) {
        public Transfer {
            skipped = List.copyOf(skipped);
        }

        /** Such as {@code 3 files, 1.5 MiB}. */
        public String summary() {
            String size = bytes < 1 << 20
                    ? bytes + (bytes == 1 ? " byte" : " bytes")
                    : String.format(Locale.ROOT, "%.1f MiB", bytes / (double) (1 << 20));
            return files + (files == 1 ? " file, " : " files, ") + size;
        }
    }

    /** Streams a file into {@code target}, which is left open. */
    void read(String path, OutputStream target);

    /** Reads a file of up to {@link Result#MAX_BYTES}. */
    byte[] read(String path);

    /**
     * Replaces or creates a file, and makes its parent directories. The mode is kept and a symbolic link is followed.
     * If {@code content} fails before its end, the old file stays whole. The caller closes the stream.
     */
    void write(String path, InputStream content);

    /** Like {@link #write(String, InputStream)}. */
    void write(String path, byte[] content);

    /** Replaces the one occurrence of {@code oldText} and changes no other byte. Refuses none, or more than one. */
    void edit(String path, String oldText, String newText);

    /**
     * A warning for whoever has just written this file, if it lies outside the places that a managed sandbox keeps when
     * it is replaced. A file in a place for temporary files, such as {@code /tmp}, gets none.
     */
    default Optional<String> warningIfNotKept(String path) {
        return Optional.empty();
    }

    /** A directory's entries, sorted by name. */
    List<Entry> list(String path);

    /** Deletes a file, a symbolic link or an empty directory. */
    void delete(String path);

    /**
     * Copies a file or tree from the host's workspace to the same place in the sandbox, with its modes, times and
     * symbolic links. It deletes nothing, leaves other conversations' directories out, and reports
     * {@link Event.Progress}. It needs {@link Capability#TRANSFER}.
     *
     * @param path relative to the working directory; {@code .} for all of it
     */
    Transfer push(String path);

    /**
     * The reverse of {@link #push}. Nothing lands outside {@code path}. Devices, symbolic links that lead outside, and
     * setuid and setgid bits are left out.
     */
    Transfer pull(String path);
}
