package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.DiskUse;
import dev.mikan.Egress;
import dev.mikan.Event;
import dev.mikan.Execution;
import dev.mikan.Jobs;
import dev.mikan.Limits;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OutputListener;
import dev.mikan.Ports;
import dev.mikan.PreviewLinks;
import dev.mikan.Previews;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxConfig;
import dev.mikan.SandboxFiles;
import dev.mikan.SandboxStatus;
import dev.mikan.Snapshots;
import dev.mikan.Terminals;
import dev.mikan.Usage;
import dev.mikan.Vault;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.environment.ShellHandover;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.runtime.chat.ChatCommands;
import dev.mikan.internal.runtime.chat.LoginCommand;
import dev.mikan.internal.runtime.chat.SandboxCommand;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The {@link Sandbox} of one id. The id claims its key at the first call that needs one; asking its status does not. */
final class ConversationSandbox implements Sandbox {
    private static final Duration FIND_TIMEOUT = Duration.ofSeconds(30);

    private final Services services;
    private final Sessions sessions;
    private final Operations operations;
    private final JobWatcher jobWatcher;
    private final JobPoller jobPoller;
    private final @Nullable LoginLinks loginLinks;
    private final @Nullable PreviewLinks previewLinks;
    private final OpenStreams streams;
    private final StopCoordinator stops;
    private final ConversationId id;

    ConversationSandbox(
            Services services,
            Sessions sessions,
            Operations operations,
            JobWatcher jobWatcher,
            JobPoller jobPoller,
            @Nullable LoginLinks loginLinks,
            @Nullable PreviewLinks previewLinks,
            OpenStreams streams,
            ConversationId id) {
        this.services = services;
        this.sessions = sessions;
        this.operations = operations;
        this.jobWatcher = jobWatcher;
        this.jobPoller = jobPoller;
        this.loginLinks = loginLinks;
        this.previewLinks = previewLinks;
        this.streams = streams;
        this.stops = new StopCoordinator(services, sessions, streams, jobPoller);
        this.id = id;
    }

    @Override
    public ConversationId id() {
        return id;
    }

    @Override
    public String key() {
        return claim().key();
    }

    @Override
    public String workingDirectory() {
        return services.backend().layout(claim().placement()).workingDirectory();
    }

    @Override
    public SandboxConfig config() {
        return new ConversationConfig(services, id);
    }

    @Override
    public Optional<String> findShell(String name) {
        Command find = Command.of(
                        ShellHandover.find(Command.of("").withShell(name).shell()))
                .withTimeout(FIND_TIMEOUT);
        return operations.call(stop -> {
            try (Lease lease = sessions.acquire(id, Purpose.WORK, stop)) {
                var path = new BoundedBuffer(
                        "The sandbox gave too long a path for the shell " + name + ". Choose another.");
                GuestCommands.Reply reply = lease.scripts("PATH").run(find, path);
                if (reply.code() < 0) {
                    reply.check("look for the shell " + name);
                }
                return reply.code() == 0 ? Optional.of(Text.line(path.text().strip())) : Optional.empty();
            }
        });
    }

    @Override
    public Result run(String script) {
        return run(Command.of(script));
    }

    @Override
    public Result run(Command command) {
        return new CommandCall(services, sessions, id, command).run(operations);
    }

    @Override
    public Execution start(Command command, OutputListener listener) {
        return new CommandCall(services, sessions, id, command).start(operations, listener);
    }

    /** The session's, which remembers what it has parsed, or else one that claims no key until it is changed. */
    @Override
    public Vault vault() {
        return sessions.peek(id)
                .<Vault>map(Session::vault)
                .orElseGet(() -> services.store().vaults().conversation(id.value()));
    }

    @Override
    public Egress egress() {
        return new ConversationEgress(services, id);
    }

    @Override
    public SandboxFiles files() {
        return new ConversationFiles(services, sessions, operations, streams.watches(), id);
    }

    @Override
    public Jobs jobs() {
        return new ConversationJobs(services, sessions, operations, jobWatcher, jobPoller, id);
    }

    @Override
    public Terminals terminals() {
        return new ConversationTerminals(services, sessions, operations, streams.terminals(), id);
    }

    @Override
    public Ports ports() {
        return new ConversationPorts(services, sessions, operations, streams.ports(), id);
    }

    @Override
    public Previews previews() {
        return new ConversationPreviews(services, operations, streams.ports(), previewLinks, id);
    }

    @Override
    public Snapshots snapshots() {
        return new ConversationSnapshots(services, sessions, operations, stops, id);
    }

    @Override
    public Optional<String> chat(ChatMessage message) {
        Store store = services.store();
        LoginLinks links = loginLinks;
        // A link to its own vault claims the key, which must not change while the link is good, and ends at a purge.
        LoginLinks guarded = links == null
                ? null
                : vault -> vault.name().startsWith("shared/")
                        ? links.issue(
                                store.vaults().sharedForLoginLink(vault.name().substring("shared/".length())))
                        : links.issue(services.data(claim()).vaultForLoginLink(), egress(), delivery());
        var sandboxCommand = new SandboxCommand(
                services.mode().toString(), services.backend().capabilities(), () -> store.settingsForUpkeep(id));
        return new ChatCommands(sandboxCommand, new LoginCommand(store.vaults(), guarded, egress()::bindingNotices))
                .handle(id, this, message);
    }

    private LoginLinks.Delivery delivery() {
        boolean projected = services.can(Capability.PROJECTED_FILES)
                && services.store().settingsForUpkeep(id).projectFiles();
        return new LoginLinks.Delivery(
                services.can(Capability.VAULT_ENV), services.can(Capability.VAULT_FILES) || projected);
    }

    @Override
    public SandboxStatus status() {
        Store store = services.store();
        return Detached.call(
                () -> services.lifecycle().status(store.conversations().preview(id), store.settingsForUpkeep(id)));
    }

    @Override
    public Optional<DiskUse> diskUse() {
        return Detached.call(() -> services.store()
                .conversations()
                .find(id)
                .flatMap(found -> found.diskUse().read()));
    }

    @Override
    public Optional<Usage> usage() {
        return services.lifecycle() instanceof ManagedLifecycle lifecycle
                ? Detached.call(() -> services.store().conversations().find(id).flatMap(lifecycle::usage))
                : Optional.empty();
    }

    @Override
    public void warm() {
        operations.run(stop -> sessions.acquire(id, Purpose.WORK, stop).close());
    }

    @Override
    public SandboxStatus setLimits(@Nullable String cpus, @Nullable String memory) {
        ManagedLifecycle lifecycle = services.managed(Capability.LIMITS, "Setting limits");
        return overrideLimits(
                lifecycle, Detached.call(() -> lifecycle.checkRequest(cpus, memory, services.settings(id))), false);
    }

    @Override
    public SandboxStatus boost() {
        ManagedLifecycle lifecycle = services.managed(Capability.LIMITS, "boost");
        Limits boost = Detached.call(() -> services.settings(id)).boost();
        if (boost.equals(Limits.NONE)) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "No boost is configured. Set sandbox.boost.cpus or sandbox.boost.memory in settings.json.");
        }
        return overrideLimits(lifecycle, boost, true);
    }

    private SandboxStatus overrideLimits(ManagedLifecycle lifecycle, Limits limits, boolean boost) {
        operations.run(stop -> {
            try (Lease lease = sessions.acquire(id, Purpose.MANAGE, stop)) {
                lease.whenAttached(
                                () -> lifecycle.overrideLimits(lease.conversation(), lease.settings(), limits, boost))
                        .forEach(notice -> sessions.notices().add(id, notice));
            }
        });
        return status();
    }

    @Override
    public void setMount(WorkspaceMount mount) {
        services.require(Capability.WORKSPACE_MOUNT, "The mount mode " + mount.label());
        if (id.isTemporary() && mount != WorkspaceMount.PRIVATE) {
            throw new MikanException(
                    Kind.DENIED, "A temporary conversation sees only its own directory. Use another conversation.");
        }
        Detached.run(() -> claim().update(facts -> facts.withMount(mount)));
        services.events().accept(new Event.MountChanged(id, mount));
    }

    @Override
    public Optional<String> template() {
        return new ConversationTemplate(services, id).name();
    }

    @Override
    public void setTemplate(String name) {
        new ConversationTemplate(services, id).set(name);
    }

    @Override
    public void unsetTemplate() {
        new ConversationTemplate(services, id).unset();
    }

    @Override
    public void stop() {
        ManagedLifecycle lifecycle = services.managed(Capability.LIFECYCLE, "stop");
        whileUnused("stop", conversation -> lifecycle.stop(conversation, "it was asked for"));
    }

    @Override
    public void remove() {
        ManagedLifecycle lifecycle = services.managed(Capability.LIFECYCLE, "rm");
        whileUnused("remove", conversation -> {
            lifecycle.remove(conversation, false);
            conversation.diskUse().markChanged();
        });
    }

    @Override
    public void purge() {
        // Refused before anything is deleted, if the workspace is needed and not known.
        var unusedWorkspace = services.mountedWorkspace();
        if (!id.isTemporary()) {
            // It may have nothing but a vault that mikan 0.5.3 left.
            var unused = claim();
        }
        whileUnused("purge", conversation -> {
            var jobs = new JobRecords(services);
            jobs.lose(conversation, jobs.reachable(conversation), TerminalGroup.PURGED);
            Purge.run(services, conversation);
            sessions.notices().forget(id);
        });
    }

    /** Does nothing for an id that has no key, and refuses while a command runs. */
    private void whileUnused(String verb, Consumer<Conversation> work) {
        operations.run(stop -> services.store().conversations().find(id).ifPresent(conversation -> {
            var unused = stops.whileUnused(conversation, verb, endStreams -> {
                endStreams.run();
                work.accept(conversation);
                return true;
            });
        }));
    }

    /** A session that was in use during a purge outlives it, so only the store knows whether a temporary one exists. */
    private Conversation claim() {
        return sessions.peek(id)
                .filter(unused -> !id.isTemporary())
                .map(Session::conversation)
                .orElseGet(() ->
                        Detached.call(() -> services.store().conversations().claim(id)));
    }
}
