package dev.mikan.internal.store.state;

import java.util.List;

/** The names of what a restore makes beside a conversation's directory, or beside its home. The two may have one parent. */
public final class StagingNames {
    private final String suffix;

    private StagingNames(String suffix) {
        this.suffix = suffix;
    }

    public static StagingNames ofDirectory(String key) {
        return new StagingNames("-directory." + key);
    }

    public static StagingNames ofHome(String key) {
        return new StagingNames("-home." + key);
    }

    /** The tree that will take the live one's place. */
    public String built() {
        return PrivateFiles.TEMPORARY_PREFIX + "new" + suffix;
    }

    /** The tree that was live. */
    public String old() {
        return PrivateFiles.TEMPORARY_PREFIX + "old" + suffix;
    }

    /** Holds an extra name for each file that has several, while the tree is built. */
    public String links() {
        return PrivateFiles.TEMPORARY_PREFIX + "links" + suffix;
    }

    public List<String> all() {
        return List.of(built(), old(), links());
    }
}
