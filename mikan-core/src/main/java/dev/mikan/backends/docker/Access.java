package dev.mikan.backends.docker;

/**
 * How a container's user gets at the host's directories. With every capability dropped, even its root is held to file
 * permissions. {@link #label()} keeps the choice with the container.
 */
sealed interface Access {
    String label();

    static Access of(Container container) {
        String[] words = container.label(Labels.ACCESS).split(":", -1);
        return switch (words[0]) {
            case "given" -> new Given(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
            case "group" -> new ThroughGroup();
            default -> new AsOwner();
        };
    }

    /** It is the user that mikan runs as. */
    record AsOwner() implements Access {
        @Override
        public String label() {
            return "owner";
        }
    }

    /** mikan is root, and gives it the directories. */
    record Given(int uid, int gid) implements Access {
        @Override
        public String label() {
            return "given:" + uid + ":" + gid;
        }
    }

    /** It is another user in mikan's group. The directories are opened to that group, and so is what it writes. */
    record ThroughGroup() implements Access {
        @Override
        public String label() {
            return "group";
        }
    }
}
