package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.Limits;
import dev.mikan.SandboxConfig;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;

/** A conversation's {@link SandboxConfig}. */
record ConversationConfig(Services services, ConversationId id) implements SandboxConfig {
    @Override
    public String mode() {
        return services.mode().toString();
    }

    @Override
    public Set<Capability> capabilities() {
        return services.backend().capabilities();
    }

    @Override
    public Duration timeout() {
        return services.store().settingsApartFromNetwork(id).timeout();
    }

    @Override
    public Duration idleTimeout() {
        return services.store().settingsApartFromNetwork(id).stopAfter();
    }

    @Override
    public String shell() {
        return services.store().settingsApartFromNetwork(id).shell();
    }

    @Override
    public Limits maxLimits() {
        ManagedLifecycle lifecycle = services.managed(Capability.LIMITS, "A limit");
        return Detached.call(() -> lifecycle.maxLimits(services.store().settingsApartFromNetwork(id)));
    }

    @Override
    public Path stateDirectory() {
        return services.store().state().root();
    }
}
