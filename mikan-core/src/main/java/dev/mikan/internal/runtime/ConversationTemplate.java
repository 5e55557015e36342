package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import java.util.Map;
import java.util.Optional;

/** A conversation's choice of template. A change only stores the name: each process reads it with its next command. */
record ConversationTemplate(Services services, ConversationId id) {
    Optional<String> name() {
        return Detached.call(() -> find().flatMap(found -> found.facts().template()));
    }

    /** Refuses a template whose network this mode cannot give, before anything is stored. */
    void set(String name) {
        Map<String, Settings> templates = services.store().allSettings().templates();
        Settings settings = templates.get(name);
        if (settings == null) {
            throw new MikanException(
                    Kind.NOT_FOUND,
                    "There is no template " + Text.quoted(name) + ". "
                            + (templates.isEmpty()
                                    ? "Add it to sandbox.templates in settings.json."
                                    : "Choose one of " + String.join(", ", templates.keySet()) + "."));
        }
        services.mode().checkEnforceable(settings, services.backend().capabilities());
        services.mode()
                .unenforcedLimits(settings, services.backend().capabilities())
                .ifPresent(services.events()::warn);
        Detached.run(() -> store(services.store().conversations().claim(id), Optional.of(name)));
    }

    void unset() {
        Detached.run(() -> find().ifPresent(found -> store(found, Optional.empty())));
    }

    private void store(Conversation conversation, Optional<String> name) {
        if (!conversation.facts().template().equals(name)) {
            conversation.update(facts -> facts.withTemplate(name));
            services.events().accept(new Event.TemplateChanged(id, name.orElse("")));
        }
    }

    private Optional<Conversation> find() {
        return services.store().conversations().find(id);
    }
}
