package dev.mikan.internal.runtime;

import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import java.time.Instant;
import java.util.Optional;

/** For terminals and port connections, which last without a lease: they may go on only where a new command could run. */
final class RunningCheck {
    private RunningCheck() {}

    /** Why those that are open must end now, if they must: a {@link #refusal}, or so that an idle sandbox can sleep. */
    static Optional<String> reasonToEnd(Services services, Conversation conversation) {
        Settings settings = conversation
                .facts()
                .findSettings(services.store().allSettings())
                .orElse(null);
        if (settings == null) {
            return Optional.of("its template is gone from the settings");
        }
        Instant limit = services.clock().instant().minus(settings.idleTimeout());
        if (services.backend().isKeptAwakeByStreams()
                && conversation.lastUse().filter(limit::isBefore).isEmpty()) {
            return Optional.of("the sandbox was idle");
        }
        return refusal(services, conversation, settings);
    }

    /**
     * Why the running sandbox must not be used as it is, if it must not. This starts and replaces nothing.
     *
     * @throws MikanException if the engine could not be asked
     */
    private static Optional<String> refusal(Services services, Conversation conversation, Settings settings) {
        try {
            services.mode().checkEnforceable(settings, services.backend().capabilities());
        } catch (MikanException e) {
            return Optional.of("the settings ask for a network that " + services.mode() + " cannot give");
        }
        return services.lifecycle()
                .urgentDrift(conversation, settings)
                .map(drift -> "the sandbox must be replaced, because " + drift.reason());
    }
}
