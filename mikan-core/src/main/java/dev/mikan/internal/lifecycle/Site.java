package dev.mikan.internal.lifecycle;

import dev.mikan.Capability;
import dev.mikan.Event;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.NamedLocks;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.Machines;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What the parts of the lifecycle work with.
 *
 * @param workspace absent when mikan was opened only to list, stop or remove
 * @param tenants gives the one {@link Tenant} of a conversation
 */
public record Site(
        Machines machines,
        Set<Capability> capabilities,
        Conversations conversations,
        Function<Conversation, Tenant> tenants,
        Optional<Workspace> workspace,
        Supplier<Settings> settings,
        NamedLocks locks,
        InstantSource clock,
        Consumer<Event> events) {
    /** The workspace, if this back end mounts it. */
    Optional<Workspace> mountedWorkspace() {
        return workspace.filter(unused -> capabilities.contains(Capability.WORKSPACE_MOUNT));
    }

    void report(Tenant tenant, Event.Transition transition, String reason) {
        events.accept(new Event.Lifecycle(tenant.conversation().id(), transition, reason));
    }
}
