package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.Outcome;
import dev.mikan.spi.Locks.Held;

/** What lasts in a sandbox without a lease: the terminals, port connections and directory watches of this process. */
record OpenStreams(TerminalGroups terminals, PortLinks ports, FileWatches watches) {
    OpenStreams(Services services) {
        this(new TerminalGroups(services), new PortLinks(services), new FileWatches());
    }

    /** See {@link TerminalGroup#suspendHold}. */
    Held suspendHold(ConversationId id) {
        return terminals.find(id).map(TerminalGroup::suspendHold).orElse(() -> {});
    }

    void end(ConversationId id, String reason) {
        ports.close(id);
        watches.end(id, reason);
        terminals.find(id).ifPresent(group -> group.endAll(new Outcome.Lost(reason)));
    }

    void close() {
        ports.close();
        watches.close();
        terminals.close();
    }
}
