package dev.mikan.internal.lifecycle;

import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Spares;
import java.util.List;

/**
 * A started machine that waits for a conversation.
 *
 * @param owner the lock that tells other processes that it is not left over from a crash
 * @param sources identifies the files that it has mounted
 * @param notices what its start had to say, for the conversation that gets it
 */
record Spare(
        MachineSpec spec,
        Spares.Started started,
        Held owner,
        Settings settings,
        WorkspaceMount mount,
        String sources,
        List<String> notices) {
    String key() {
        return spec.placement().key();
    }

    /** Whether it is made for a temporary conversation, which has other mounts. */
    boolean isTemporary() {
        return spec.placement().id().isTemporary();
    }

    /** Whether it is what a conversation would get from a cold start, apart from its limits. */
    boolean fits(DesiredState desired) {
        Settings other = desired.settings();
        return mount == desired.mount()
                && settings.image().equals(other.image())
                && settings.network() == other.network()
                && settings.sharedReadOnly() == other.sharedReadOnly()
                && settings.modeOptions().equals(other.modeOptions());
    }
}
