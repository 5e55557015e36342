package dev.mikan;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;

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

    /** A directory's entries, sorted by name. */
    List<Entry> list(String path);

    /** Deletes a file, a symbolic link or an empty directory. */
    void delete(String path);
}
