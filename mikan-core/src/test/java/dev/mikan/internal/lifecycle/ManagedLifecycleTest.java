package dev.mikan.internal.lifecycle;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxStatus;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.TestVaults;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Locks.Held;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManagedLifecycleTest {
    private final FakeMachines engine = new FakeMachines();
    private final JobFlags jobs = new JobFlags(true);
    private final List<Event> events = new CopyOnWriteArrayList<>();
    private volatile Instant now = Instant.now();
    private Store store;
    private ManagedLifecycle lifecycle;

    @BeforeEach
    void open(@TempDir Path directory) {
        StateDirectory state = StateDirectory.open(directory, Optional.empty());
        store = new Store(
                state,
                new SettingsFile(state.root(), section -> "", events::add),
                new Conversations(state, name -> false),
                TestVaults.open(state.root(), events::add));
        lifecycle = new ManagedLifecycle("fake", engine, true, store, Optional.empty(), jobs, () -> now, events::add);
    }

    private void settings(String members) {
        PrivateFiles.write(
                store.state().root().resolve("settings.json"),
                ("{'sandbox': {" + members + "}}").replace('\'', '"').getBytes(UTF_8));
    }

    private Conversation conversation(String id) {
        return store.conversations().claim(new ConversationId(id));
    }

    private Provision provision(String id) {
        now = now.plusSeconds(1);
        return lifecycle.provision(conversation(id), store.settings());
    }

    /** Leaves the lease open. */
    private Provision.Running lease(String id) {
        return (Provision.Running) provision(id);
    }

    private Provision.Running use(String id) {
        Provision.Running running = lease(id);
        running.lease().close();
        return running;
    }

    private boolean isWarm(String id) {
        Optional<Held> lease = lifecycle.tryLease(conversation(id), store.settings());
        lease.ifPresent(Held::close);
        return lease.isPresent();
    }

    private SandboxStatus status(String id) {
        return lifecycle.status(conversation(id), store.settings());
    }

    @Test
    void afterOneProvisionALeaseAsksTheEngineNothingUntilSomethingChanges() {
        assertThat(isWarm("a")).isFalse();
        assertThat(use("a").restarted()).isTrue();
        engine.calls.clear();
        assertThat(isWarm("a")).isTrue();
        assertThat(engine.calls).isEmpty();

        settings("'memory': '64m'");
        assertThat(isWarm("a")).isFalse();
        assertThat(use("a").restarted()).isFalse();
        assertThat(engine.calls).containsExactly("find a", "resize a");
        assertThat(isWarm("a")).isTrue();
    }

    @Test
    void aReplacementWaitsForCommandsAndThenForJobs() {
        Held command = lease("a").lease();
        jobs.set(conversation("a"), true);
        settings("'network': 'none'");
        var drift = new Drift("its network changed", true);
        assertThat(use("a").postponed()).contains(new Provision.Postponed(drift, false));
        command.close();
        assertThat(use("a").postponed()).contains(new Provision.Postponed(drift, true));
        assertThat(isWarm("a")).isFalse();

        jobs.set(conversation("a"), false);
        Provision.Running replaced = use("a");
        assertThat(replaced.restarted()).isTrue();
        assertThat(replaced.notices()).singleElement().asString().contains("its network changed", "Kept: $HOME");
        assertThat(engine.calls).containsOnlyOnce("replace a");
    }

    @Test
    void anOverrideLastsForOneRunHoweverThatEnds() {
        settings("'cpus': 1");
        use("a");
        assertThat(lifecycle.overrideLimits(conversation("a"), store.settings(), Limits.NONE.withCpus(8), true))
                .singleElement()
                .asString()
                .contains("capped at 4");
        use("a");
        assertThat(status("a").limits().cpus()).hasValue(4);
        assertThat(status("a").boosted()).isTrue();

        engine.stop("a");
        use("a");
        assertThat(status("a").limits().cpus()).hasValue(1);
        assertThat(status("a").boosted()).isFalse();
    }

    @Test
    void aSweepStopsOnlyWhatIsIdleAndOneFaultDoesNotEndIt() {
        List.of("broken", "idle", "job").forEach(this::use);
        jobs.set(conversation("job"), true);
        try (Held command = lease("busy").lease()) {
            now = now.plusSeconds(3600);
            use("recent");
            engine.during = call -> {
                if (call.equals("stop broken")) {
                    throw new MikanException(Kind.UNAVAILABLE, "It broke.");
                }
            };
            ManagedLifecycle.Sweep sweep = lifecycle.sweep();
            assertThat(sweep.stopped()).containsExactly(new ConversationId("idle"));
            assertThat(sweep.flagged()).extracting(Conversation::key).containsExactly("job");
        }
        assertThat(events).contains(new Event.Warning("Could not look after the sandbox broken. It broke."));
        assertThat(isWarm("idle")).isFalse();
    }

    @Test
    void atTheLimitTheLongestIdleMakesRoomAndOtherwiseTheFlaggedAreNamed() {
        settings("'maxRunning': 3");
        List.of("job", "older", "newer").forEach(this::use);
        jobs.set(conversation("job"), true);
        try (Held first = lease("first").lease()) {
            assertThat(engine.runningKeys()).containsExactlyInAnyOrder("job", "newer", "first");
            try (Held second = lease("second").lease()) {
                assertThat(provision("third"))
                        .isInstanceOfSatisfying(
                                Provision.NoRoom.class,
                                full -> assertThat(full.flagged())
                                        .extracting(Conversation::key)
                                        .containsExactly("job"));
            }
        }
    }

    @Test
    void aSlowStopThatMakesRoomHoldsUpNoOtherStart() {
        settings("'maxRunning': 2");
        List.of("slow", "quick").forEach(this::use);
        var stopping = new CompletableFuture<Boolean>();
        var mayStop = new CompletableFuture<Boolean>();
        engine.during = call -> {
            if (call.equals("stop slow")) {
                stopping.complete(true);
                mayStop.join();
            }
        };
        var first = CompletableFuture.supplyAsync(() -> use("first"), Thread::startVirtualThread);
        stopping.join();
        use("second");
        mayStop.complete(true);
        first.join();
        assertThat(engine.runningKeys()).containsExactlyInAnyOrder("first", "second");
    }

    @Test
    void aMachineThatIsStartingCountsAndOneWhoseProcessDiedDoesNot() {
        settings("'maxRunning': 1");
        PrivateFiles.write(store.state().root().resolve("starting/died"), new byte[0]);
        conversation("second");
        var meanwhile = new ArrayList<Provision>();
        engine.during = call -> {
            if (call.equals("start first")) {
                meanwhile.add(provision("second"));
            }
        };
        use("first");
        assertThat(meanwhile).singleElement().isInstanceOf(Provision.NoRoom.class);
        assertThat(store.state().root().resolve("starting")).isEmptyDirectory();
    }

    /** If the start looked at the others' locks, it would find all of them taken and count them. */
    @Test
    void aColdStartLooksAtNoneOfTheOtherKnownConversations() throws IOException {
        var held = new ArrayList<Held>();
        for (int number = 0; number < 1000; number++) {
            Files.createDirectories(store.state().root().resolve("conversations/known-" + number));
            held.add(store.locks().exclusive("starting:known-" + number));
        }
        use("new");
        held.forEach(Held::close);
        assertThat(engine.calls).containsExactly("find new", "list", "start new");
        assertThat(events).noneMatch(Event.Warning.class::isInstance);
    }
}
