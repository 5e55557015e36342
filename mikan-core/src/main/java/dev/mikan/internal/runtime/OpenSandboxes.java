package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.Limits;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.Vaults;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.lifecycle.Lifecycle;
import dev.mikan.internal.lifecycle.Site;
import dev.mikan.internal.runtime.chat.ChatCommands;
import dev.mikan.internal.runtime.chat.LoginCommand;
import dev.mikan.internal.runtime.chat.SandboxCommand;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.Backend;
import dev.mikan.spi.Machine;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** {@link Sandboxes} over one opened back end. */
final class OpenSandboxes implements Sandboxes {
    final Home home;
    final Backend backend;
    final Optional<Lifecycle> lifecycle;
    final Commands commands;
    final InstantSource clock;

    private final Optional<Workspace> workspace;
    private final @Nullable LoginLinks loginLinks;
    private final Map<ConversationId, Session> sessions = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable Sweeper sweeper;
    private volatile boolean workspacePrepared;
    private volatile boolean useRecorded;

    OpenSandboxes(
            Home home,
            Backend backend,
            Optional<Workspace> workspace,
            InstantSource clock,
            @Nullable LoginLinks loginLinks) {
        this.home = home;
        this.backend = backend;
        this.workspace = workspace;
        this.clock = clock;
        this.loginLinks = loginLinks;
        this.commands = new Commands(home.events);
        this.lifecycle = backend.machines()
                .map(machines -> new Lifecycle(new Site(
                        machines,
                        backend.capabilities(),
                        home.conversations,
                        conversation -> session(conversation.id(), () -> {}),
                        workspace,
                        home.settings,
                        home.state.locks(),
                        clock,
                        home.events)));
    }

    void startSweeping() {
        sweeper = new Sweeper(
                () -> {
                    var unused = sweep();
                },
                home.settings,
                home.events);
    }

    @Override
    public Sandbox conversation(String id) {
        return new ConversationSandbox(this, new ConversationId(id));
    }

    @Override
    public List<SandboxStatus> list() {
        return Detached.call(() -> {
            var machines = new HashMap<String, Machine>();
            List<String> keys = home.conversations.keys();
            if (!keys.isEmpty()) {
                backend.machines()
                        .ifPresent(all -> all.list().forEach(machine -> machines.put(machine.key(), machine)));
            }
            return keys.stream()
                    .flatMap(key -> home.conversations.byKey(key).stream())
                    .filter(Conversation::isListed)
                    .map(conversation -> status(conversation, Optional.ofNullable(machines.get(conversation.key()))))
                    .toList();
        });
    }

    @Override
    public List<ConversationId> prune() {
        require(Capability.LIFECYCLE, "prune");
        return Detached.call(this::sweep);
    }

    @Override
    public Vaults vaults() {
        return home.vaults;
    }

    @Override
    public String mode() {
        return home.mode.toString();
    }

    @Override
    public Set<Capability> capabilities() {
        return backend.capabilities();
    }

    @Override
    public Path stateDirectory() {
        return home.state.root();
    }

    @Override
    public Duration defaultTimeout() {
        return home.settings.get().timeout();
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            commands.close();
            Optional.ofNullable(sweeper).ifPresent(Sweeper::close);
            Detached.run(() -> {
                sessions.values().forEach(session -> session.runner().close());
                backend.close();
            });
        }
    }

    /** The id's one session. {@code beforeFirstUse} runs before a new id is recorded, and may refuse it. */
    Session session(ConversationId id, Runnable beforeFirstUse) {
        Session known = sessions.get(id);
        if (known != null) {
            return known;
        }
        return Detached.call(() -> {
            if (home.conversations.find(id).isEmpty()) {
                beforeFirstUse.run();
            }
            // Made outside the map's lock, since it reads files. A session that loses the race has opened nothing.
            var made = new Session(this, home.conversations.claim(id));
            return Objects.requireNonNullElse(sessions.putIfAbsent(id, made), made);
        });
    }

    /** The session's, which remembers what it has parsed, or else one that claims no key until it is changed. */
    Vault vault(ConversationId id) {
        Session known = sessions.get(id);
        return known != null ? known.vault() : home.vaults.conversation(id.value());
    }

    SandboxStatus status(Conversation conversation, Optional<Machine> machine) {
        return lifecycle
                .map(managed -> managed.status(conversation, machine))
                .orElseGet(() -> new SandboxStatus(
                        conversation.id(),
                        conversation.key(),
                        SandboxStatus.State.RUNNING,
                        Limits.NONE,
                        false,
                        WorkspaceMount.FULL,
                        conversation.lastUse()));
    }

    ChatCommands chat(ConversationId id) {
        LoginLinks links = loginLinks;
        // A link names its vault, so the key must not change while it is good.
        LoginLinks claiming = links == null
                ? null
                : vault -> {
                    var unused = home.claim(id.value());
                    return links.issue(vault);
                };
        return new ChatCommands(
                new SandboxCommand(mode(), capabilities(), home.settings), new LoginCommand(home.vaults, claiming));
    }

    void require(Capability capability, String operation) {
        if (!capabilities().contains(capability)) {
            throw Backends.lacking(capability, operation, home.mode);
        }
    }

    Workspace workspace() {
        return workspace.orElseThrow(() -> new MikanException(
                Kind.INVALID, "No workspace was given. Name the directory that holds the conversations' files."));
    }

    /** Creates the workspace when a sandbox is first needed. */
    void prepareWorkspace() {
        if (!workspacePrepared) {
            workspace().create();
            workspacePrepared = true;
        }
    }

    /** Called when a sandbox has started, so that a mode which never worked is not the one that is recalled. */
    void recordUse() {
        if (!useRecorded && lifecycle.isPresent()) {
            new LastUse(home.mode, workspace().root()).write(home.state.root());
            useRecorded = true;
        }
    }

    /** Also closes the shells of sandboxes that mikan does not manage, so a thousand quiet chats hold none. */
    private List<ConversationId> sweep() {
        if (lifecycle.isPresent()) {
            return home.conversations.keys().isEmpty()
                    ? List.of()
                    : lifecycle.get().sweep();
        }
        Instant limit = clock.instant().minus(home.settings.get().idleTimeout());
        for (Session session : sessions.values()) {
            if (!session.isBusy()
                    && session.conversation().lastUse().filter(limit::isAfter).isPresent()) {
                session.runner().reset();
            }
        }
        return List.of();
    }
}
