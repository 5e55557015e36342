package dev.mikan.internal.runtime.network;

import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.relay.Relay;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.BlockedHosts;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.RelayConnector;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One conversation's filtered network, as this process takes part in it. It does nothing until it is connected. */
public final class SandboxNetwork {
    private static final Duration QUICK_PING = Duration.ofSeconds(1);

    /** Long, because replacing a helper that is only slow would cut its connections. */
    private static final Duration LAST_PING = Duration.ofSeconds(10);

    private static final Duration SCRIPT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration OWNER_POLL = Duration.ofMillis(50);
    private static final int MAX_OWNER_POLLS = 100;

    /** Exits with 3 if nothing has the helper's DNS port, 127.0.0.1:53. It starts no process. */
    private static final String FIND_HELPER = "[ -r /proc/net/udp ] || exit 0; while read -r _ at _; do"
            + " [ \"$at\" != 0100007F:0035 ] || exit 0; done </proc/net/udp; exit 3";

    private final RelayConnector connector;
    private final RelayKeeper keeper;
    private final ConversationControl control;
    private final BlockedHosts blocked;
    private final boolean helperIsInGuest;
    private final Consumer<Event> events;
    private final ReentrantLock mending = new ReentrantLock();

    /** The serial of the latest refusal that a result has told of, or that was there before this process came. */
    private final AtomicLong told = new AtomicLong();

    public SandboxNetwork(
            FilteredNetwork shared,
            RelayConnector connector,
            Store store,
            Conversation conversation,
            StoredVault vault,
            InstantSource clock,
            Consumer<Event> events) {
        var forGateway = new ConversationControl(store.settingsFile(), conversation, vault, clock, events);
        this.connector = connector;
        this.control = forGateway;
        this.keeper = new RelayKeeper(
                connector, guest -> shared.gateway().serve(guest, forGateway), store.locks(), conversation.key());
        this.blocked = conversation.blockedHosts();
        this.helperIsInGuest = connector.isInSharedGuest();
        this.events = events;
        told.set(latest(readBlocked()));
    }

    /** Starts the helper in the background, unless it runs. A failure is left for {@link #connect} to report. */
    public void connectLater() {
        if (!keeper.isActive()) {
            Thread.ofVirtual().name("mikan-relay-start").start(() -> {
                try {
                    keeper.start();
                } catch (IOException | MikanException e) {
                    // The sandbox has no network, which is safe.
                }
            });
        }
    }

    public boolean isConnected() {
        return keeper.isActive();
    }

    /** Makes sure that a helper answers, before a command. If none can be had, the result is a notice that says why. */
    public Optional<String> connect(GuestCommands guest) {
        return ensureHelper(guest).or(this::refreshFiles);
    }

    private Optional<String> refreshFiles() {
        try {
            connector.refreshFiles();
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("This sandbox's list of trusted roots may be out of date: " + Text.reason(e));
        }
    }

    private Optional<String> ensureHelper(GuestCommands guest) {
        if (keeper.relay().filter(relay -> relay.ping(QUICK_PING)).isPresent()) {
            return Optional.empty();
        }
        mending.lock();
        try {
            keeper.relay().filter(relay -> !revive(relay, guest)).ifPresent(relay -> {
                signal("KILL", relay, guest);
                keeper.reset();
            });
            keeper.start();
            // Another process owns the helper, and may not have heard yet that the guest killed it.
            for (int poll = 0; keeper.relay().isEmpty() && run(FIND_HELPER, guest) == 3; poll++) {
                if (poll == MAX_OWNER_POLLS) {
                    throw new IOException("another mikan process has its turn to run it, and does not respond");
                }
                LockSupport.parkNanos(OWNER_POLL.toNanos());
                keeper.start();
            }
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("This sandbox has no network, because mikan's helper did not start in it: "
                    + Text.clause(e) + ". The next command tries again; mikan doctor checks the set-up.");
        } finally {
            mending.unlock();
        }
    }

    private boolean revive(Relay relay, GuestCommands guest) {
        signal("CONT", relay, guest);
        return relay.ping(LAST_PING);
    }

    /** The pid is the guest's word, so it is used only in the guest. */
    private void signal(String name, Relay relay, GuestCommands guest) {
        if (helperIsInGuest && relay.isOpen() && relay.pid() > 1) {
            var unused = run("kill -s " + name + " " + relay.pid(), guest);
        }
    }

    private static int run(String script, GuestCommands guest) {
        return guest.run(Command.of(script).withTimeout(SCRIPT_TIMEOUT), OutputStream.nullOutputStream())
                .code();
    }

    /**
     * Call it before a command, and the result after it. That tells of the refusals meanwhile, and of earlier ones that
     * no result has told of. The gateway cannot tell whose connection it refuses, so commands that run side by side are
     * all told.
     */
    public Supplier<List<String>> watchRefusals() {
        long mark = told.get();
        return () -> noticesSince(mark);
    }

    private List<String> noticesSince(long mark) {
        List<BlockedHosts.Entry> entries = readBlocked();
        told.accumulateAndGet(latest(entries), Math::max);
        return NetworkNotices.of(
                entries.stream().filter(entry -> entry.serial() > mark).toList());
    }

    private List<BlockedHosts.Entry> readBlocked() {
        try {
            return blocked.read();
        } catch (MikanException e) {
            // A command's result must not be lost over this.
            events.accept(new Event.Warning(String.valueOf(e.getMessage())));
            return List.of();
        }
    }

    private static long latest(List<BlockedHosts.Entry> entries) {
        return entries.isEmpty() ? 0 : entries.getFirst().serial();
    }

    /** Says that the sandbox was started anew, so that a helper of the old one is no use. */
    public void reset() {
        keeper.reset();
    }

    /** Ends this process's connections at once, for a sandbox that is about to stop. */
    public void close() {
        keeper.close();
        control.flush();
    }

    /** Lets another process take over, if there is one, and then waits up to {@code limit} for open connections. */
    public void leave(Duration limit) {
        keeper.leave(
                limit,
                count -> events.accept(new Event.Progress("Waiting for " + count
                        + " of the sandbox's connections to end, since they go through this process.")));
        control.flush();
    }
}
