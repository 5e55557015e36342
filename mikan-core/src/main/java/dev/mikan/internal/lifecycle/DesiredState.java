package dev.mikan.internal.lifecycle;

import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.Machine;
import java.util.Optional;

/**
 * All that decides what a machine should be, as far as it can be known without asking the engine. While it stays equal,
 * a machine that met it still does.
 *
 * @param run the stored record of the machine's run, with its boost or requested limits
 * @param sources identifies the files at the paths that are mounted
 */
record DesiredState(Settings settings, WorkspaceMount mount, Facts.Run run, String sources) {
    static DesiredState of(
            Conversation conversation, Settings settings, Optional<Workspace> workspace, RunRecords runs) {
        Facts facts = conversation.facts();
        WorkspaceMount mount = facts.mountUnder(settings);
        return new DesiredState(
                settings,
                mount,
                runs.read(conversation.key(), facts),
                workspace
                        .map(found -> found.identity(conversation.placement(facts), mount))
                        .orElse(""));
    }

    /** The record, if it is about this machine's present run. That of an earlier run ended with it. */
    Facts.Run runOf(Machine machine) {
        return machine.running() && run.id().equals(machine.run()) ? run : Facts.Run.NONE;
    }

    DesiredState withRun(Facts.Run next) {
        return new DesiredState(settings, mount, next, next.sources());
    }
}
