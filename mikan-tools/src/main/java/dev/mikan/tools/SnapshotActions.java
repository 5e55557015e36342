package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import dev.mikan.internal.util.SnapshotText;
import java.util.List;
import java.util.Optional;

/** The actions {@code snapshot}, {@code snapshots} and {@code restore} of the tool {@code sandbox}. */
final class SnapshotActions {
    /** The sentences in sandbox.json. */
    static final String DESCRIPTION =
            " 'snapshot' saves the working directory, the home and what was installed: take one"
                    + " before risky work. 'snapshots' lists them. 'restore' goes back to one, even if no command runs any more; it"
                    + " ends all processes, and first saves the present as before-restore.";

    static final String NONE = "This sandbox has no snapshots.";

    private static final int MAX_NAMED = 3;

    private SnapshotActions() {}

    static ToolResult handle(ToolCall call, String action) {
        if (!ToolCall.mayHave(call.sandbox(), Capability.SNAPSHOTS)) {
            throw new MikanException(Kind.UNSUPPORTED, NONE + " Keep copies with git or cp -a instead.");
        }
        Snapshots snapshots = call.sandbox().snapshots();
        Optional<String> name = call.arguments().text("name");
        return call.done(
                switch (action) {
                    case "snapshot" ->
                        SnapshotText.created(name.map(snapshots::create).orElseGet(snapshots::create));
                    case "snapshots" -> SnapshotText.list(snapshots.list());
                    default -> {
                        String chosen = name.orElseThrow(() -> new MikanException(
                                Kind.INVALID, "Give the snapshot's name. The action snapshots lists them."));
                        yield SnapshotText.restored(chosen, snapshots.restore(chosen));
                    }
                });
    }

    /** Adds to a reply that says the sandbox is broken what a model can do about that. */
    static ToolResult withWayOut(Sandbox sandbox, ToolResult result) {
        if (!result.isError() || !result.text().contains(SnapshotText.WAY_OUT)) {
            return result;
        }
        List<Snapshot> all;
        try {
            all = sandbox.snapshots().list();
        } catch (MikanException e) {
            return result;
        }
        List<String> names = all.reversed().stream()
                .map(Snapshot::name)
                .filter(name -> all.size() == 1 || !name.equals(Snapshots.BEFORE_RESTORE))
                .limit(MAX_NAMED)
                .toList();
        return result.withText(Excerpt.withNote(
                result.text(),
                names.isEmpty()
                        ? "There is no snapshot, so ask the user to run mikan rm."
                        : "To go back, call sandbox {\"action\": \"restore\", \"name\": \"" + names.getFirst()
                                + "\"}. The latest snapshots: " + String.join(", ", names) + "."));
    }
}
