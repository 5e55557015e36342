package dev.mikan.internal.util;

import dev.mikan.Limits;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.Collectors;

/** What people and models are told of snapshots, in the same words at every front door. */
public final class SnapshotText {
    public static final String MAY_BE_INCONSISTENT =
            "Something was running that wrote files or could have, so what was saved may mix several moments.";

    /** Ends the error or the notice of a sandbox that no longer works. */
    public static final String WAY_OUT =
            "If a command broke the sandbox, restoring a snapshot undoes that, and mikan rm"
                    + " gives it a new system and keeps its directory and $HOME.";

    private SnapshotText() {}

    public static String created(Snapshot made) {
        return "Saved the snapshot " + made.name() + " (" + Limits.formatMemory(made.bytes()) + ")."
                + (made.consistent() ? "" : " " + MAY_BE_INCONSISTENT);
    }

    public static String list(List<Snapshot> all) {
        return all.isEmpty()
                ? "There are no snapshots."
                : all.stream()
                        .map(one -> one.name() + ": " + one.created().truncatedTo(ChronoUnit.SECONDS) + ", "
                                + Limits.formatMemory(one.bytes()) + (one.consistent() ? "" : ", may be inconsistent"))
                        .collect(Collectors.joining("\n"));
    }

    public static String restored(String name, List<String> notices) {
        return "Restored " + name
                + ". All jobs, terminals and other processes have ended. What it replaced is saved as "
                + Snapshots.BEFORE_RESTORE + "."
                + notices.stream().map(notice -> "\n" + notice).collect(Collectors.joining());
    }
}
