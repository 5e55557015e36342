package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Execution;
import dev.mikan.Jobs;
import dev.mikan.OutputListener;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxFiles;
import dev.mikan.SandboxStatus;
import dev.mikan.Usage;
import dev.mikan.Vault;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.files.GuestFiles;
import dev.mikan.internal.guest.files.Uploads;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.guest.transfer.Transfers;
import dev.mikan.internal.lifecycle.Lifecycle;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.Machine;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The {@link Sandbox} of one id. The id claims its key at the first call that needs one; asking its status does not. */
final class ConversationSandbox implements Sandbox {
    private final OpenSandboxes owner;
    private final ConversationId id;

    ConversationSandbox(OpenSandboxes owner, ConversationId id) {
        this.owner = owner;
        this.id = id;
    }

    @Override
    public ConversationId id() {
        return id;
    }

    @Override
    public String key() {
        return session().conversation().key();
    }

    @Override
    public String workingDirectory() {
        return session().layout().workingDirectory();
    }

    @Override
    public Result run(String script) {
        return run(Command.of(script));
    }

    @Override
    public Result run(Command command) {
        return owner.commands.run(this::readySession, command);
    }

    @Override
    public Execution start(Command command, OutputListener listener) {
        return owner.commands.start(this::readySession, command, listener);
    }

    @Override
    public Vault vault() {
        return owner.vault(id);
    }

    @Override
    public SandboxFiles files() {
        return new GuestFiles(
                owner.commands.scripts(this::readySession, Set.of("HOME")),
                (action, path) -> owner.home.events.accept(new Event.FileChanged(
                        id, action, session().vault().mask().apply(path))),
                () -> {
                    Conversation conversation = readySession().conversation();
                    WorkspaceMount mount = conversation
                            .facts()
                            .mount()
                            .orElseGet(() -> owner.home.settings.get().image().workspaceMount());
                    return new GuestFiles.Context(
                            owner.home.state, conversation.placement(), owner.capabilities(), mount);
                },
                this::transfers);
    }

    /** A sandbox that starts in its conversation's directory is matched with that, and any other with the workspace. */
    private Transfers transfers(String operation) {
        owner.require(Capability.TRANSFER, operation);
        Session session = startable();
        GuestCommands guest = owner.commands.scripts(() -> session, Set.of());
        Path workspace = owner.workspace().root();
        String own = session.conversation().placement().directoryName();
        if (session.layout().workingDirectory().equals(Workspace.GUEST_ROOT + "/" + own)) {
            return new Transfers(guest, workspace.resolve(own), Set.of(), owner.home.events);
        }
        Set<String> others = owner.home.conversations.keys().stream()
                .flatMap(key -> owner.home.conversations.byKey(key).stream())
                .map(conversation -> conversation.placement().directoryName())
                .filter(name -> !name.equals(own))
                .collect(Collectors.toSet());
        return new Transfers(guest, workspace, others, owner.home.events);
    }

    @Override
    public Jobs jobs() {
        return new GuestJobs(new JobHost(owner, this::readySession));
    }

    @Override
    public Optional<String> chat(ChatMessage message) {
        return owner.chat(id).handle(id, this, message);
    }

    @Override
    public SandboxStatus status() {
        return Detached.call(() -> {
            Conversation conversation = owner.home.conversations.preview(id);
            return owner.status(conversation, known().flatMap(this::machine));
        });
    }

    @Override
    public Optional<Usage> usage() {
        return Detached.call(() -> known().flatMap(this::machine)
                .filter(Machine::running)
                .flatMap(machine -> owner.backend.machines().orElseThrow().usage(machine)));
    }

    @Override
    public void warm() {
        owner.commands.checkOpen();
        var unused = Detached.call(() -> readySession().use(env -> true));
    }

    @Override
    public SandboxStatus setLimits(@Nullable String cpus, @Nullable String memory) {
        Lifecycle lifecycle = lifecycle(Capability.LIMITS, "Setting limits");
        return starting(() -> lifecycle.request(startable(), cpus, memory));
    }

    @Override
    public SandboxStatus boost() {
        Lifecycle lifecycle = lifecycle(Capability.LIMITS, "boost");
        return starting(() -> lifecycle.boost(startable()));
    }

    @Override
    public void setMount(WorkspaceMount mount) {
        owner.require(Capability.WORKSPACE_MOUNT, "The mount mode " + mount.label());
        Detached.run(() -> session().conversation().update(facts -> facts.withMount(mount)));
        owner.home.events.accept(new Event.MountChanged(id, mount));
    }

    @Override
    public void stop() {
        Lifecycle lifecycle = lifecycle(Capability.LIFECYCLE, "stop");
        Detached.run(() -> known().ifPresent(conversation -> lifecycle.stop(session())));
    }

    @Override
    public void remove() {
        Lifecycle lifecycle = lifecycle(Capability.LIFECYCLE, "rm");
        Detached.run(() -> known().ifPresent(conversation -> lifecycle.remove(session(), Optional.empty())));
    }

    @Override
    public void purge() {
        Lifecycle lifecycle = lifecycle(Capability.LIFECYCLE, "rm --purge");
        Workspace workspace = owner.workspace();
        Detached.run(() -> {
            Session session = session();
            lifecycle.remove(session, Optional.of(() -> {
                if (owner.capabilities().contains(Capability.WORKSPACE_MOUNT)) {
                    workspace.delete(session.conversation().placement());
                }
                session.vault().delete();
                session.conversation().purge();
                PrivateFiles.delete(Uploads.directory(
                        owner.home.state, session.conversation().key()));
            }));
        });
    }

    private SandboxStatus starting(Supplier<SandboxStatus> change) {
        return Detached.call(() -> {
            SandboxStatus status = change.get();
            owner.recordUse();
            return status;
        });
    }

    private Lifecycle lifecycle(Capability capability, String operation) {
        owner.commands.checkOpen();
        owner.require(capability, operation);
        return owner.lifecycle.orElseThrow();
    }

    private Optional<Conversation> known() {
        return owner.home.conversations.find(id);
    }

    private Optional<Machine> machine(Conversation conversation) {
        return owner.lifecycle.flatMap(lifecycle -> lifecycle.find(conversation));
    }

    private Session session() {
        return owner.session(id, () -> {});
    }

    private Session readySession() {
        return owner.session(id, owner.backend::checkReady);
    }

    private Session startable() {
        Session session = readySession();
        owner.prepareWorkspace();
        return session;
    }
}
