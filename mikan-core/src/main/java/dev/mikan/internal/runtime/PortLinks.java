package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.internal.guest.ports.PortLink;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Runner;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * This process's links to the ports of running sandboxes. A link is opened at the first connection, and holds no lease.
 * Its watch records traffic as use. It closes the link when that has been unused for a while, when the conversation was
 * purged, or when the settings would refuse a command in its sandbox.
 */
final class PortLinks {
    private static final Duration KEEP_UNUSED = Duration.ofSeconds(30);
    private static final Duration DELIVERY_TIMEOUT = Duration.ofSeconds(2);

    /** @param elsewhere whether it leads to the sandbox that another mikan process has for the conversation */
    private record Key(ConversationId id, boolean elsewhere) {}

    private interface Opener {
        PortLink open() throws IOException;
    }

    private final Services services;
    private final Map<Key, CompletableFuture<PortLink>> links = new ConcurrentHashMap<>();

    PortLinks(Services services) {
        this.services = services;
    }

    /**
     * Connects to a port of this process's sandbox, which the caller has seen running. Gives nothing if nothing listens.
     *
     * @param allowed asked twice a second; when it says no, the connection is cut
     */
    Optional<PortConnection> connect(Conversation conversation, int port, BooleanSupplier allowed) {
        return connect(new Key(conversation.id(), false), conversation, port, allowed, () -> {
            try (Runner runner = services.backend().runner(conversation.placement())) {
                return PortLink.open(Guest.shells(runner));
            }
        });
    }

    /** The same for the sandbox of another process, where each has its own. Gives nothing if there is none. */
    Optional<PortConnection> connectElsewhere(Conversation conversation, int port) {
        var key = new Key(conversation.id(), true);
        return services.backend().portsElsewhere(conversation.placement()).flatMap(connector -> {
            Opener opener = () -> PortLink.over(connector);
            // Such a helper outlives the sandbox that it joined, so a refusal may be that of an earlier run.
            CompletableFuture<PortLink> earlier = links.get(key);
            return connect(key, conversation, port, () -> true, opener).or(() -> {
                if (earlier == null || hasEnded(earlier) || earlier.join().isInUse()) {
                    return Optional.empty();
                }
                earlier.join().close();
                return connect(key, conversation, port, () -> true, opener);
            });
        });
    }

    private Optional<PortConnection> connect(
            Key key, Conversation conversation, int port, BooleanSupplier allowed, Opener opener) {
        // A link may have just ended with an earlier run of the sandbox, so there is a second try.
        for (boolean last = false; ; last = true) {
            try {
                return link(key, conversation, opener).connect(port, allowed);
            } catch (IOException e) {
                if (last) {
                    throw new MikanException(
                            Kind.UNAVAILABLE,
                            "Could not reach the sandbox's ports: " + Text.clause(e) + ". Check that it runs.",
                            e);
                }
            }
        }
    }

    /** Of many first connections, one opens the link and the others wait for it. */
    @SuppressWarnings("UndefinedEquals") // Futures are told apart by identity.
    private PortLink link(Key key, Conversation conversation, Opener opener) throws IOException {
        var mine = new CompletableFuture<PortLink>();
        CompletableFuture<PortLink> link =
                links.compute(key, (unused, known) -> known == null || hasEnded(known) ? mine : known);
        if (link.equals(mine)) {
            try {
                BooleanSupplier purged = services.data(conversation).watchForPurge();
                PortLink opened = opener.open();
                mine.complete(opened);
                PollingLoop.start("the ports of " + conversation.key(), services.events(), () -> {
                    watch(opened, conversation, purged);
                    if (!opened.isOpen()) {
                        links.remove(key, mine);
                    }
                    return opened.isOpen();
                });
            } catch (IOException | RuntimeException | Error e) {
                links.remove(key, mine);
                mine.completeExceptionally(e);
            }
        }
        try {
            return link.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e.getCause() instanceof RuntimeException failure ? failure : e;
        }
    }

    private static boolean hasEnded(CompletableFuture<PortLink> link) {
        return link.isCompletedExceptionally() || (link.isDone() && !link.join().isOpen());
    }

    private void watch(PortLink link, Conversation conversation, BooleanSupplier purged) {
        if (!link.isOpen()) {
            return;
        }
        Duration silence = link.silence();
        if (purged.getAsBoolean() || (!link.isInUse() && silence.compareTo(KEEP_UNUSED) > 0)) {
            link.close();
            return;
        }
        if (silence.compareTo(PollingLoop.PERIOD.multipliedBy(2)) < 0) {
            conversation.touchIfUsed(services.clock().instant());
        }
        link.cutDisallowed();
        if (link.isInUse() && RunningCheck.reasonToEnd(services, conversation).isPresent()) {
            link.close();
        }
    }

    /** Whether a link shows that this process's sandbox runs, so that the engine need not be asked. */
    boolean isOpen(ConversationId id) {
        CompletableFuture<PortLink> link = links.get(new Key(id, false));
        return link != null && link.isDone() && !hasEnded(link);
    }

    /** Cuts the conversation's connections. */
    void close(ConversationId id) {
        links.forEach((key, link) -> {
            if (key.id().equals(id)) {
                var unused = link.thenAccept(PortLink::close);
            }
        });
    }

    /** Gives connections that were just closed a moment to deliver what was written to them. */
    void close() {
        long start = System.nanoTime();
        for (CompletableFuture<PortLink> link : links.values()) {
            while (link.state() == Future.State.SUCCESS
                    && link.resultNow().isDelivering()
                    && System.nanoTime() - start < DELIVERY_TIMEOUT.toNanos()) {
                LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
            }
            var unused = link.thenAccept(PortLink::close);
        }
    }
}
