package dev.mikan.gateway.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.parallel.ResourceLock;

/**
 * The whole suite of the filtered network, which each mode that has one extends. The cases of this class put it under
 * load, and end its parts: the helper, the sandbox and mikan.
 */
public abstract class FilteredNetworkContract extends ProtocolContract {
    /** Far below the download, and above what the sockets between the server and the client can hold. */
    private static final long MAX_BUFFERED_BYTES = 48 << 20;

    private static final int MAX_CONNECTIONS = 512;

    /** Sets $helper to the helper's process id, where the sandbox can see it. */
    private static final String FIND_HELPER =
            "helper=$(grep -l '^helper-' /proc/[0-9]*/comm 2>/dev/null | cut -d / -f 3); ";

    /** Ends the helper as a hostile command would. It prints {@code done}. */
    protected String killHelperScript() {
        return FIND_HELPER + "kill -9 $helper && echo done";
    }

    /** Puts bytes that are no frame into the helper's output. It prints {@code done}. */
    protected String badFrameScript() {
        return FIND_HELPER + "head -c 64 /dev/zero | tr '\\0' '\\377' >/proc/$helper/fd/1 && echo done";
    }

    /** For a mode whose helper is out of the sandbox's reach: does from outside what the script could not. */
    protected void killHelper(ProcessHandle helper) throws Exception {}

    /** Like {@link #killHelper}. */
    protected void sendBadFrame(ProcessHandle helper) throws Exception {}

    @Case
    void aStalledDownloadIsNotBufferedAndHoldsUpNothingElse() throws Exception {
        var sent = List.of(new AtomicLong(), new AtomicLong(), new AtomicLong(), new AtomicLong());
        var stalled = new StringBuilder();
        for (String download : List.of(
                "--http1.1 " + hosts.api.url(serveGigabyte(hosts.api, sent.get(0))),
                "--http2 " + hosts.api.url(serveGigabyte(hosts.api, sent.get(1))),
                "--http1.1 " + hosts.other.url(serveGigabyte(hosts.other, sent.get(2))),
                "http://" + hosts.other.name + serveGigabyte(hosts.other, sent.get(3)))) {
            stalled.append(CURL + BEARER + download + " | sleep 300 & ");
        }
        try (var unused = new RunningCommand(shared, stalled + "wait")) {
            var before = new AtomicLong();
            patiently().pollInterval(Duration.ofMillis(500)).until(() -> {
                long now = sent.stream().mapToLong(AtomicLong::get).sum();
                return before.getAndSet(now) == now && sent.stream().allMatch(count -> count.get() > 0);
            });

            assertReaches(shared, hosts.api);
            assertReaches(shared, hosts.other);
            assertThat(sent).allSatisfy(count -> assertThat(count).hasValueLessThan(MAX_BUFFERED_BYTES));
        }
    }

    private static String serveGigabyte(WebServer server, AtomicLong sent) {
        return server.serve(exchange -> {
            var part = new byte[64 << 10];
            exchange.begin(Map.of());
            while (sent.get() < 1 << 30) {
                exchange.send(part);
                sent.addAndGet(part.length);
            }
            exchange.end(Map.of());
        });
    }

    @Case
    void twoHundredConnectionsAreServedAtOnce() {
        var allOpen = new CountDownLatch(200);
        String path = hosts.other.serve(exchange -> {
            allOpen.countDown();
            allOpen.await();
            exchange.reply("x");
        });
        String parallel = "--no-progress-meter --parallel --parallel-immediate --parallel-max 200 ";

        assertThat(output(shared, CURL + parallel + "'http://" + hosts.other.name + path + "/[1-200]'"))
                .isEqualTo("x".repeat(200));
        assertThat(hosts.other.requests(path)).map(Exchange::connection).doesNotHaveDuplicates();
    }

    @Case
    void aFloodFromOneConversationIsBoundedAndHoldsUpNoOther() throws Exception {
        Sandbox flooder = newConversation(mikan);
        String script = "exec probe flood " + hosts.flooded.name + " " + TcpServer.PORT + " 700";
        try (var flood = new RunningCommand(flooder, script)) {
            flood.awaitOutput("flooding");
            eventually(() -> hosts.flooded.openConnections() >= 200);

            assertReaches(shared, hosts.api);
            assertThat(hosts.flooded.openConnections()).isLessThanOrEqualTo(MAX_CONNECTIONS);
        }
        eventually(() -> hosts.flooded.openConnections() == 0);
        assertReaches(flooder, hosts.api);
        assertThat(flooder.egress().blocked()).hasSizeBetween(1, 100);
    }

    @Case
    @ResourceLock(SECOND)
    void killingTheHelperOpensNoWayOutAndTheNextCommandHasItsNetwork() throws Exception {
        breakHelper(killHelperScript(), this::killHelper);
    }

    @Case
    @ResourceLock(SECOND)
    void aBadFrameOpensNoWayOutAndTheNextCommandHasItsNetwork() throws Exception {
        breakHelper(badFrameScript(), this::sendBadFrame);
    }

    private interface Damage {
        void apply(ProcessHandle helper) throws Exception;
    }

    private void breakHelper(String fromInside, Damage fromOutside) throws Exception {
        assertReaches(second, hosts.other);
        ProcessHandle helper = onlyHelper(output(second, Helpers.NETWORK_SCRIPT));
        String path = WebServer.newPath();
        String escape = "{ " + cannotReachScript(hosts.forbidden, path) + "} 2>/dev/null; " + hasNoNetworkScript();
        try (var command = new RunningCommand(second, fromInside + "; read line; " + escape)) {
            command.awaitOutput("done\n");
            fromOutside.apply(helper);
            eventually(() -> !Helpers.isRunning(helper));
            command.sendLine();
            assertThat(command.finish()).isEqualTo("done\n" + "refused\n".repeat(3));
        }
        assertThat(hosts.forbidden.connections()).isZero();

        output(second, CURL + BEARER + hosts.api.url(path));
        assertThat(hosts.api.onlyRequest(path).authorization()).isEqualTo("Bearer " + secret);
    }

    @Case
    @ResourceLock(SECOND)
    void stoppingTheSandboxLeavesNoHelperAndTheNextCommandHasItsNetwork() {
        ProcessHandle helper = onlyHelper(output(second, Helpers.NETWORK_SCRIPT));
        stop(second);
        eventually(() -> !Helpers.isRunning(helper));
        assertReaches(second, hosts.api);
    }

    /** In one of the two conversations the other mikan is the first to come, and in one this mikan is. */
    @Case
    void aDownloadCompletesThoughAnotherMikanEndsMeanwhile() throws Exception {
        Sandbox theirs = newConversation(mikan);
        stop(theirs);
        var otherEnded = new CountDownLatch(1);
        String path = hosts.api.serve(exchange -> {
            exchange.begin(Map.of());
            do {
                exchange.send(".");
            } while (!otherEnded.await(50, TimeUnit.MILLISECONDS));
            exchange.send("complete");
            exchange.end(Map.of());
        });
        String download = CURL + "-N " + hosts.api.url(path);
        try (var other = new OtherMikan(mikan, environment(), CURL + hosts.api.url("/"), theirs, shared)) {
            assertThat(List.of(other.readLine(), other.readLine())).containsOnly(hosts.api.name);
            try (var first = new RunningCommand(theirs, download);
                    var next = new RunningCommand(shared, download)) {
                first.awaitOutput(".");
                next.awaitOutput(".");

                other.beginToEnd();
                // It may stay for as long as it carries a download.
                var unused = other.endsWithin(Duration.ofSeconds(2));
                assertReaches(theirs, hosts.other);
                otherEnded.countDown();

                assertThat(first.finish()).matches("\\.+complete");
                assertThat(next.finish()).matches("\\.+complete");
            }
            assertThat(other.endsWithin(TIMEOUT)).isTrue();
            assertThat(other.exitCode()).isZero();
        }
        assertReaches(theirs, hosts.api);
    }

    @Case
    void killingMikanLeavesNoHelper() throws Exception {
        // No other mikan runs on this state directory, since one might take the sandbox over with a helper of its own.
        try (Installation own = newInstallation()) {
            Sandbox sandbox = own.sandboxes().conversation(unique());
            try (var other = new OtherMikan(own, environment(), Helpers.NETWORK_SCRIPT, sandbox)) {
                own.endMikan();
                ProcessHandle helper = onlyHelper(other.readLine());
                other.kill();
                eventually(() -> !Helpers.isRunning(helper));
            }
        }
    }

    @Case
    void whenMikanEndsSoDoesTheNetworkAndAJobThatLastsGetsItBackFromTheNextMikan() throws Exception {
        try (Installation own = newInstallation()) {
            Sandbox sandbox = newConversation(own);
            boolean jobsLast = own.sandboxes().capabilities().contains(Capability.LASTING_JOBS);
            String path = WebServer.newPath();
            String poll = "while :; do " + CURL + BEARER + hosts.api.url(path) + "; sleep 0.5; done";
            sandbox.jobs().start(Command.of(GuestTools.ON_PATH + poll));
            eventually(() -> !hosts.api.requests(path).isEmpty());
            ProcessHandle helper = onlyHelper(output(sandbox, Helpers.NETWORK_SCRIPT));

            own.endMikan();
            eventually(() -> !Helpers.isRunning(helper));

            if (jobsLast) {
                int before = hosts.api.requests(path).size();
                var unused = own.sandboxes();
                eventually(() -> hosts.api.requests(path).size() > before);
            }
            assertThat(hosts.api.requests(path)).map(Exchange::authorization).containsOnly("Bearer " + secret);
        }
    }

    private static ProcessHandle onlyHelper(String network) {
        List<ProcessHandle> helpers = Helpers.in(network);
        assertThat(helpers).as("the helpers in the network %s", network).hasSize(1);
        return helpers.getFirst();
    }

    /** A stop is refused while a command runs, and the one behind a {@link GuestSocket} ends a moment after it. */
    private static void stop(Sandbox sandbox) {
        patiently().ignoreException(MikanException.class).untilAsserted(sandbox::stop);
    }
}
