package dev.mikan;

import java.util.List;

/**
 * Saved states of a conversation: its directory, its {@code $HOME} and, in {@code image:}, the changes to its container's own
 * file system. A snapshot holds no process, no credential and none of the shared paths. Every method needs {@link
 * Capability#SNAPSHOTS}, and none needs a sandbox that works. Slow work is reported as {@link Event.Progress}.
 *
 * <p>A name is up to 64 letters, digits, {@code .}, {@code _} and {@code -}, and begins with a letter or a digit. An unknown
 * one is {@link MikanException.Kind#NOT_FOUND}.
 */
public interface Snapshots {
    /** The state that the last restore replaced. It does not count against {@code sandbox.maxSnapshots}. */
    String BEFORE_RESTORE = "before-restore";

    /** Like {@link #create(String)}, with the next free name of the form {@code snapshot-1}. */
    Snapshot create();

    /**
     * Saves the present. Commands and jobs may go on meanwhile.
     *
     * @throws MikanException {@code CONFLICT} if the name is taken, and {@code TOO_LARGE} past {@code sandbox.maxSnapshots}
     *     or {@code sandbox.disk}
     */
    Snapshot create(String name);

    /** Oldest first. It asks no engine. */
    List<Snapshot> list();

    /**
     * Stops the sandbox's processes, saves the present as {@link #BEFORE_RESTORE}, and puts the snapshot in its place, whole
     * or not at all. It is refused while a command runs.
     *
     * @return notices for the user, such as that the snapshot's system was made from an older image and was left out
     */
    List<String> restore(String name);

    void delete(String name);

    /** Like {@link #fork(String, String)}, from the present. */
    List<String> fork(String newId);

    /**
     * Makes a new conversation from a snapshot. It gets this one's template and network limit, and sees its files at this one's path. It gets
     * none of the vault, the snapshots, the allowed hosts or the mount mode, and it outlives this conversation.
     *
     * @return notices for the user
     * @throws MikanException {@code CONFLICT} if the id has been used, or has files
     */
    List<String> fork(String newId, String snapshot);
}
