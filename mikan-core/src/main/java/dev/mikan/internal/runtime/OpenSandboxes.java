package dev.mikan.internal.runtime;

import dev.mikan.Activity;
import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.PreviewLinks;
import dev.mikan.PreviewTarget;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.Vaults;
import dev.mikan.internal.lifecycle.SparePool;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** {@link Sandboxes} over one opened back end. */
final class OpenSandboxes implements Sandboxes {
    private final Services services;
    private final @Nullable LoginLinks loginLinks;
    private final @Nullable PreviewLinks previewLinks;
    private final OpenStreams streams;
    private final Operations operations = new Operations();
    private final JobWatcher jobWatcher;
    private final Sessions sessions;
    private final JobPoller jobPoller;
    private final Sweeper sweeper;
    private final AtomicBoolean closed = new AtomicBoolean();

    OpenSandboxes(
            Services services,
            @Nullable LoginLinks loginLinks,
            @Nullable PreviewLinks previewLinks,
            boolean sweepInBackground,
            boolean keepSpares) {
        this.services = services;
        this.loginLinks = loginLinks;
        this.previewLinks = previewLinks;
        this.streams = new OpenStreams(services);
        this.jobWatcher = new JobWatcher(services);
        this.sessions = new Sessions(services, jobWatcher, streams.terminals());
        this.jobPoller = new JobPoller(services, sessions);
        this.sweeper = new Sweeper(services, sessions, jobWatcher, jobPoller);
        if (sweepInBackground) {
            sweeper.start(keepSpares);
        }
    }

    @Override
    public Sandbox conversation(String id) {
        return new ConversationSandbox(
                services,
                sessions,
                operations,
                jobWatcher,
                jobPoller,
                loginLinks,
                previewLinks,
                streams,
                new ConversationId(id));
    }

    @Override
    public Sandbox createTemporary(ConversationId id) {
        services.require(Capability.LIFECYCLE, "A temporary conversation");
        if (!id.isTemporary()) {
            throw new MikanException(
                    MikanException.Kind.INVALID, "That is no temporary id. Get one from ConversationId.temporary().");
        }
        Detached.run(() -> {
            services.backend().checkReady();
            services.store().conversations().createTemporary(id);
        });
        return conversation(id.value());
    }

    @Override
    public List<SandboxStatus> list() {
        Conversations conversations = services.store().conversations();
        return Detached.call(() -> services.lifecycle()
                .statuses(
                        conversations.byKeys(conversations.keys(), services.events()::warn).stream()
                                .filter(Conversation::isListed)
                                .toList(),
                        services.store()::settingsForUpkeep));
    }

    @Override
    public List<String> templates() {
        return List.copyOf(services.store().allSettings().templates().keySet());
    }

    @Override
    public List<Activity> activity() {
        return Detached.call(() -> Stream.concat(jobPoller.running().stream(), services.activity().list().stream())
                .sorted(Comparator.comparing(Activity::started))
                .toList());
    }

    @Override
    public int spares() {
        return services.spares().map(SparePool::size).orElse(0);
    }

    @Override
    public List<ConversationId> prune() {
        services.require(Capability.LIFECYCLE, "prune");
        return Detached.call(() -> Detached.join(sweeper.sweep(), () -> {}));
    }

    @Override
    public Vaults vaults() {
        return services.store().vaults();
    }

    @Override
    public Optional<PreviewTarget> findPreview(String secret) {
        return FoundPreview.find(services, operations, streams.ports(), secret);
    }

    @Override
    public String mode() {
        return services.mode().toString();
    }

    @Override
    public Set<Capability> capabilities() {
        return services.backend().capabilities();
    }

    @Override
    public Path stateDirectory() {
        return services.store().state().root();
    }

    @Override
    public Duration defaultTimeout() {
        return services.store().settings().timeout();
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            operations.close();
            sweeper.close();
            Detached.run(() -> {
                services.spares().ifPresent(SparePool::close);
                jobPoller.close();
                streams.close();
                services.activity().close();
                sessions.close();
                services.filteredNetwork().close();
                services.backend().close();
            });
        }
    }
}
