package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.Preview;
import dev.mikan.PreviewTarget;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.StoredPreviews;
import dev.mikan.internal.util.Hex;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A preview that was found by its link. It connects without a lease, so it never starts or replaces a sandbox. */
record FoundPreview(
        Services services, Operations operations, PortLinks links, Conversation owner, StoredPreviews.Entry entry)
        implements PreviewTarget {

    static Optional<PreviewTarget> find(Services services, Operations operations, PortLinks links, String secret) {
        String hash = Hex.sha256(secret);
        return Detached.call(() -> StoredPreviews.keyOf(services.store().state(), hash).stream()
                .flatMap(key -> services.store().conversations().byKeys(List.of(key), services.events()::warn).stream())
                .flatMap(owner -> owner.previews().list(services.clock().instant()).stream()
                        .filter(entry -> entry.hash().equals(hash))
                        .<PreviewTarget>map(entry -> new FoundPreview(services, operations, links, owner, entry)))
                .findFirst());
    }

    /** A way to a port that no stored link stands behind. Its hash is empty. */
    static PreviewTarget unstored(
            Services services, Operations operations, PortLinks links, Conversation owner, int port) {
        return new FoundPreview(
                services,
                operations,
                links,
                owner,
                new StoredPreviews.Entry("port-" + port, "", port, Instant.MAX, false));
    }

    @Override
    public ConversationId conversation() {
        return owner.id();
    }

    @Override
    public Preview preview() {
        return entry.preview();
    }

    @Override
    public PortConnection connect() {
        services.require(Capability.PORTS, "A preview");
        return operations.call(stop -> {
            if (!isValid()) {
                throw new MikanException(Kind.NOT_FOUND, "This preview has ended. Make another.");
            }
            if (!entry.byOperator()) {
                ConversationPreviews.requireOwnNetwork(services, owner.id());
            }
            Optional<String> refusal = RunningCheck.reasonToEnd(services, owner);
            if (refusal.isPresent()) {
                throw new MikanException(Kind.NOT_FOUND, "The preview is not served: " + refusal.get() + ".");
            }
            if (!links.isOpen(owner.id())
                    && (!services.lifecycle().isRunning(owner)
                            || services.backend().isStopped(owner.placement()))) {
                throw new MikanException(
                        Kind.NOT_FOUND, "The preview's sandbox is stopped. Start the server in it again.");
            }
            return links.connect(owner, entry.port(), this::isValid)
                    .orElseThrow(() -> ConversationPorts.nothingListens(entry.port()));
        });
    }

    private boolean isValid() {
        return entry.hash().isEmpty()
                || owner.previews().list(services.clock().instant()).contains(entry);
    }

    @Override
    public String toString() {
        return "PreviewTarget[" + entry.id() + "]";
    }
}
