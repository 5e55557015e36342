package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Preview;
import dev.mikan.PreviewLinks;
import dev.mikan.PreviewTarget;
import dev.mikan.Previews;
import dev.mikan.internal.store.conversation.StoredPreviews;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A conversation's {@link Previews}. */
record ConversationPreviews(
        Services services,
        Operations operations,
        PortLinks ports,
        @Nullable PreviewLinks links,
        ConversationId id) implements Previews {
    @Override
    public Preview create(int port, Duration lifetime) {
        return create(port, lifetime, false);
    }

    @Override
    public Preview createAsOperator(int port, Duration lifetime) {
        return create(port, lifetime, true);
    }

    private Preview create(int port, Duration lifetime, boolean byOperator) {
        services.require(Capability.PORTS, "A preview");
        ConversationPorts.checkPort(port);
        if (lifetime.compareTo(Duration.ofSeconds(1)) < 0 || lifetime.compareTo(MAX_LIFETIME) > 0) {
            throw new MikanException(
                    Kind.INVALID, "A preview's lifetime must be from 1 s to " + MAX_LIFETIME.toDays() + " days.");
        }
        PreviewLinks served = links;
        return Detached.call(() -> {
            if (!byOperator) {
                requireOwnNetwork(services, id);
            }
            if (served == null) {
                throw new MikanException(
                        Kind.UNSUPPORTED,
                        "This mikan serves no previews. Use mikan serve, or give the library previewLinks.");
            }
            String secret = Hex.random(16);
            URI url = served.link(secret);
            Instant now = services.clock().instant();
            Instant expires = now.plus(lifetime).truncatedTo(ChronoUnit.MILLIS);
            var entry =
                    new StoredPreviews.Entry("preview-" + Hex.random(4), Hex.sha256(secret), port, expires, byOperator);
            services.store().conversations().claim(id).previews().add(entry, now);
            services.events().accept(new Event.PreviewChanged(id, "create", entry.id(), port));
            return new Preview(entry.id(), Optional.of(url), port, expires);
        });
    }

    @Override
    public PreviewTarget target(int port) {
        services.require(Capability.PORTS, "A preview");
        ConversationPorts.checkPort(port);
        return Detached.call(() -> FoundPreview.unstored(
                services, operations, ports, services.store().conversations().claim(id), port));
    }

    static void requireOwnNetwork(Services services, ConversationId id) {
        if (services.backend().sharesHostNetwork(services.settings(id).network())) {
            throw new MikanException(
                    Kind.DENIED,
                    "This sandbox shares the host's network, so only the operator can make a preview, over the HTTP API."
                            + " A sandbox has ports of its own in image:, and in local with sandbox.network \"filtered\""
                            + " or \"none\".");
        }
    }

    @Override
    public List<Preview> list() {
        return Detached.call(() -> stored().map(
                        previews -> previews.list(services.clock().instant()).stream()
                                .map(StoredPreviews.Entry::preview)
                                .toList())
                .orElse(List.of()));
    }

    @Override
    public void delete(String previewId) {
        StoredPreviews.Entry entry = Detached.call(() -> stored().flatMap(previews ->
                        previews.remove(previewId, services.clock().instant())))
                .orElseThrow(() -> new MikanException(
                        Kind.NOT_FOUND,
                        "There is no preview " + Text.quoted(previewId) + ". List the previews; it may have expired."));
        services.events().accept(new Event.PreviewChanged(id, "delete", entry.id(), entry.port()));
    }

    private Optional<StoredPreviews> stored() {
        return services.store().conversations().find(id).map(conversation -> conversation.previews());
    }
}
