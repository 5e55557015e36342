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

    /**
     * Replaces the one occurrence of {@code oldText} and changes no other byte. Refuses none, or more than one. LF and
     * CRLF match each other, and the new text gets the file's line ends and encoding. If the encoding is in doubt, text
     * beyond ASCII is refused.
     */
    void edit(String path, String oldText, String newText);

    /** Like {@link #edit}, but replaces every occurrence in one step, and returns how many. Refuses none. */
    default int replaceAll(String path, String oldText, String newText) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack replaceAll. Use edit.");
    }

    /**
     * Like {@link #edit} or, with {@code all}, {@link #replaceAll}, for someone who sees the file through a mask. A match
     * that begins or ends inside a masked value does not count, so the edit can neither damage a value nor spell it out.
     *
     * @return how many occurrences were replaced; 0 if there is none
     */
    default int editMasked(String path, String oldText, String newText, boolean all, SecretMask mask) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack editMasked. Use edit.");
    }

    /**
     * A warning for whoever has just written this file, if it lies outside the places that a managed sandbox keeps when
     * it is replaced. A file in a place for temporary files, such as {@code /tmp}, gets none.
     */
    default Optional<String> warningIfNotKept(String path) {
        return Optional.empty();
    }

    /** A directory's entries, sorted by name. */
    List<Entry> list(String path);

    /** Like {@link #list(String)}, for a directory of any size: up to {@code limit} entries, whichever are found first. */
    default List<Entry> list(String path, int limit) {
        return list(path).stream().limit(limit).toList();
    }

    /** Describes a file or directory. One that does not exist is {@link MikanException.Kind#NOT_FOUND}. */
    default FileInfo stat(String path) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack stat. Use a command.");
    }

    /** Describes what lies in a directory, down to {@code depth} levels, sorted by path. No link below it is followed. */
    default List<FileInfo> walk(String path, int depth) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack walk. Use list.");
    }

    /** Makes a directory and its parents. Returns false if it was there already. */
    default boolean createDirectory(String path) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack createDirectory. Use mkdir.");
    }

    /**
     * Gives a file or directory another path, and makes that path's parent directories. A file or link that is there is
     * replaced, and a directory is refused. So are the home, the working directory and their parents as {@code from}.
     */
    default void rename(String from, String to) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack rename. Use mv.");
    }

    /**
     * Starts to watch a directory and, if {@code recursive}, the directories below it. It uses the same helper as terminals,
     * and so needs {@link Capability#TERMINALS}.
     */
    default FileWatch watch(String path, boolean recursive) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack watch.");
    }

    /** Deletes a file, a symbolic link or an empty directory. */
    void delete(String path);

    /**
     * Like {@link #delete}, but a directory goes with all that is in it, read-only directories too. No symbolic link at or
     * below {@code path} is followed. Refuses the home, the working directory and their parents.
     */
    default void deleteRecursively(String path) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These files lack deleteRecursively. Use rm -r.");
    }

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
