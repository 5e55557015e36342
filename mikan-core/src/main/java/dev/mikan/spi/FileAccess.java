package dev.mikan.spi;

import java.io.IOException;

/**
 * Reaches a conversation's directory and home from outside its sandbox, which may be running, stopped or broken. Snapshots
 * are saved and restored through it.
 */
public interface FileAccess extends AutoCloseable {
    /** A directory as the helper sees it. The helper makes and renames directories beside it, in {@code parent}. */
    record Place(String parent, String name) {}

    Place directory();

    Place home();

    /**
     * Starts mikan's helper with the argument {@code trees}, where no command can reach it, as a user that can read the
     * files and make others like them. A helper waits until any other with the same working directory has ended.
     */
    ShellConnector.Channel openHelper(ShellConnector.Receiver receiver) throws IOException;

    /** Never throws. What it cannot clear away, the next access or a purge does. */
    @Override
    void close();
}
