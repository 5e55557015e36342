package dev.mikan;

import java.time.Instant;
import java.util.Optional;

/**
 * What a sandbox says about one file or directory. A symbolic link is not followed.
 *
 * @param path absolute, inside the sandbox
 * @param size in bytes for a file, and 0 for the other types
 * @param mode the permission bits, such as {@code 0644}
 * @param owner a name, or the number if the sandbox has no name for it. So is {@code group}.
 * @param linkTarget present for a symbolic link
 */
public record FileInfo(
        String path,
        SandboxFiles.Type type,
        long size,
        int mode,
        String owner,
        String group,
        Instant modified,
        Optional<String> linkTarget) {
    /** The last part of the path. */
    public String name() {
        return path.equals("/") ? path : path.substring(path.lastIndexOf('/') + 1);
    }
}
