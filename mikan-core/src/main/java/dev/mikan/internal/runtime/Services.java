package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.TokenRefresher;
import dev.mikan.internal.guest.environment.GuestEnvironment;
import dev.mikan.internal.lifecycle.JobFlags;
import dev.mikan.internal.lifecycle.Lifecycle;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.lifecycle.SandboxLocks;
import dev.mikan.internal.lifecycle.SparePool;
import dev.mikan.internal.lifecycle.UnmanagedLifecycle;
import dev.mikan.internal.runtime.network.FilteredNetwork;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.ConversationData;
import dev.mikan.internal.store.conversation.PublishedActivity;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.Backend;
import dev.mikan.spi.Network;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Set;

/**
 * The layers below the runtime, opened for one mode, workspace and state directory.
 *
 * @param workspace absent when mikan was opened only to list, stop or remove
 */
record Services(
        Mode mode,
        Store store,
        Backend backend,
        Lifecycle lifecycle,
        JobFlags jobFlags,
        ActivityBoard activity,
        GuestEnvironment environment,
        FilteredNetwork filteredNetwork,
        TokenRefresher refresher,
        Optional<Workspace> workspace,
        InstantSource clock,
        Events events) {

    static Services of(
            Mode mode,
            Store store,
            Backend backend,
            GuestEnvironment environment,
            FilteredNetwork filteredNetwork,
            TokenRefresher refresher,
            Optional<Workspace> workspace,
            InstantSource clock,
            Events events) {
        Set<Capability> can = backend.capabilities();
        var jobFlags = new JobFlags(can.contains(Capability.LASTING_JOBS));
        Optional<Workspace> mounted = workspace.filter(unused -> can.contains(Capability.WORKSPACE_MOUNT));
        Lifecycle lifecycle = backend.machines()
                .<Lifecycle>map(machines -> new ManagedLifecycle(
                        mode.provider().scheme(),
                        machines,
                        can.contains(Capability.LIMITS),
                        store,
                        mounted,
                        jobFlags,
                        clock,
                        events))
                .orElseGet(() -> new UnmanagedLifecycle(new SandboxLocks(store.locks())));
        var activity = new ActivityBoard(new PublishedActivity(store.state()), clock, events);
        return new Services(
                mode,
                store,
                backend,
                lifecycle,
                jobFlags,
                activity,
                environment,
                filteredNetwork,
                refresher,
                workspace,
                clock,
                events);
    }

    boolean can(Capability capability) {
        return backend.capabilities().contains(capability);
    }

    /** Like {@link Store#settings(Conversation)}, for an id that may have no key yet. */
    Settings settings(ConversationId id) {
        return store.conversations().find(id).map(store::settings).orElseGet(store::settings);
    }

    boolean isFiltered(Settings settings) {
        return settings.network() == Network.FILTERED && can(Capability.FILTERED_NETWORK);
    }

    /** Refuses the operation by name in a mode that lacks the capability. */
    void require(Capability capability, String operation) {
        if (!can(capability)) {
            throw mode.lacks(capability, operation);
        }
    }

    /** Like {@link #require}, for a capability that only managed modes have. */
    ManagedLifecycle managed(Capability capability, String operation) {
        require(capability, operation);
        return (ManagedLifecycle) lifecycle;
    }

    Optional<SparePool> spares() {
        return lifecycle instanceof ManagedLifecycle managed ? managed.spares() : Optional.empty();
    }

    /** The workspace, in a mode that mounts it. */
    Optional<Workspace> mountedWorkspace() {
        return can(Capability.WORKSPACE_MOUNT) ? Optional.of(requireWorkspace()) : Optional.empty();
    }

    ConversationData data(Conversation conversation) {
        return new ConversationData(store.state(), conversation, store.vaults(), events);
    }

    Workspace requireWorkspace() {
        return workspace.orElseThrow(() -> new MikanException(
                Kind.INVALID, "No workspace was given. Name the directory that holds the conversations' files."));
    }
}
