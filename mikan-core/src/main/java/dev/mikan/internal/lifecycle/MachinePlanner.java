package dev.mikan.internal.lifecycle;

import dev.mikan.Limits;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Works out what a machine should be. */
final class MachinePlanner {
    private final Machines machines;
    private final boolean hasLimits;
    private final Optional<Workspace> workspace;
    private final RunRecords runs;

    /** @param workspace present if this mode mounts it, and it was named */
    MachinePlanner(Machines machines, boolean hasLimits, Optional<Workspace> workspace, RunRecords runs) {
        this.machines = machines;
        this.hasLimits = hasLimits;
        this.workspace = workspace;
        this.runs = runs;
    }

    DesiredState desired(Conversation conversation, Settings settings) {
        return DesiredState.of(conversation, settings, workspace, runs);
    }

    /** The settings' limits with {@code override} on top, as far as the engine can give them. */
    Limits limits(Limits override, Settings settings, Consumer<String> notices) {
        return hasLimits ? LimitRules.capped(override.or(settings.limits()), machines::capacity, notices) : Limits.NONE;
    }

    /** The spec of a new machine. Like the other, it creates directories. */
    MachineSpec spec(Conversation conversation, Settings settings) {
        Consumer<String> unheard = notice -> {};
        return spec(
                conversation.placement(),
                settings,
                desired(conversation, settings).mount(),
                limits(Limits.NONE, settings, unheard),
                unheard);
    }

    /** Also creates the directories that the machine mounts. */
    MachineSpec spec(
            Placement placement, Settings settings, WorkspaceMount mount, Limits limits, Consumer<String> notices) {
        List<MachineSpec.Mount> mounts = workspace
                .map(found -> found.prepare(placement, mount, settings.sharedReadOnly(), notices))
                .orElse(List.of());
        PrivateFiles.createDirectories(placement.home());
        PrivateFiles.createDirectories(placement.credentials());
        return new MachineSpec(
                placement,
                settings.image().orElseGet(machines::defaultImage),
                limits,
                mounts,
                settings.network(),
                settings.modeOptions(),
                notices);
    }
}
