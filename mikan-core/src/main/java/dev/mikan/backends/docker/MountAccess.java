package dev.mikan.backends.docker;

/**
 * How a container's user gets access to the mounted host directories. Without {@code image.install}, file permissions
 * apply even to its root. {@link #label()} is stored on the container.
 */
sealed interface MountAccess {
    default String label() {
        return switch (this) {
            case Chowned user -> "given:" + user.uid() + ":" + user.gid();
            case ThroughGroup group -> "group";
            case AsOwner owner -> "owner";
        };
    }

    static MountAccess of(Container container) {
        String[] words = container.label(Labels.ACCESS).split(":", -1);
        return switch (words[0]) {
            case "given" -> new Chowned(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
            case "group" -> new ThroughGroup();
            default -> new AsOwner();
        };
    }

    /** The container's user is the user that mikan runs as, so nothing needs to change. */
    record AsOwner() implements MountAccess {}

    /** mikan runs as root, and makes the container's user the owner of the directories. */
    record Chowned(int uid, int gid) implements MountAccess {}

    /** The container's user is in mikan's group. The directories, and the files that it creates, allow that group. */
    record ThroughGroup() implements MountAccess {}
}
