package dev.mikan.internal.runtime;

import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import java.util.Optional;

/** For terminals and port connections, which last without a lease: they may go on only where a new command could run. */
final class RunningCheck {
    private RunningCheck() {}

    /**
     * Why the running sandbox must not be used as it is, if it must not. This starts and replaces nothing.
     *
     * @throws MikanException if the engine could not be asked
     */
    static Optional<String> refusal(Services services, Conversation conversation) {
        Settings settings = services.store().settings();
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
