package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ConversationId;
import dev.mikan.Finding;
import dev.mikan.Limits;
import dev.mikan.Output;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.guest.relay.HelperBinaries;
import dev.mikan.internal.guest.relay.Relay;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Network;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.Placement;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The back end's part in a filtered network. The gateway's part is tested in its own module. */
class LocalNetworkTest extends LocalFixture {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private Backend backend;
    private LocalMachines machines;
    private Placement placement;

    /** Says of every name that it does not exist, and tells each connection its port. */
    private static final class Greeter implements GuestNetwork.Handler, GuestConnection.Listener {
        final CompletableFuture<String> asked = new CompletableFuture<>();

        @Override
        public void onQuery(byte[] query, Consumer<byte[]> answer) {
            asked.complete(new String(query, UTF_8));
            answer.accept(ByteBuffer.wrap(query).putShort(2, (short) 0x8183).array());
        }

        @Override
        public void onConnection(GuestConnection connection) {
            connection.start(this);
            connection.write(UTF_8.encode("port " + connection.port() + "\n"), () -> {});
            connection.close();
        }

        @Override
        public void onClosed() {}

        @Override
        public void onData(byte[] bytes) {}

        @Override
        public void onInputEnd() {}

        @Override
        public void onReset() {}
    }

    @BeforeEach
    void openBackend() throws IOException {
        StateDirectory store = StateDirectory.open(state, Optional.empty());
        store.prepare();
        Path files = NetworkFiles.hostDirectory(state);
        write(files.resolve(NetworkFiles.BUNDLE), "the bundle\n");
        write(files.resolve(NetworkFiles.RESOLV_CONF), "nameserver 127.0.0.1\n");
        for (String processor : NetworkFiles.PROCESSORS) {
            Files.write(files.resolve(NetworkFiles.helper(processor)), HelperBinaries.read(processor))
                    .toFile()
                    .setExecutable(true);
        }
        var settings = new BackendSettings(
                Optional.empty(),
                Limits.NONE,
                Limits.NONE,
                Limits.NONE,
                1,
                Network.FILTERED,
                new LocalOptions(List.of()));
        backend = new LocalProvider()
                .open(
                        "",
                        new BackendContext(
                                state,
                                store::instance,
                                Optional.empty(),
                                environment,
                                () -> settings,
                                store.locks(),
                                ShellPool::new,
                                event -> {}));
        machines = (LocalMachines) backend.machines().orElseThrow();
        placement = new Placement(
                new ConversationId("a"),
                "a",
                "a",
                PrivateFiles.createDirectories(state.resolve("home")),
                PrivateFiles.createDirectories(state.resolve("credentials")));
    }

    @AfterEach
    void closeBackend() {
        Optional.ofNullable(backend).ifPresent(Backend::close);
    }

    @Test
    void aFilteredSandboxReachesTheHelperAndNothingElse() throws Exception {
        machines.start(spec(Network.FILTERED, Path.of("/etc/resolv.conf")));
        var greeter = new Greeter();
        try (Relay relay = relay(greeter);
                var hosts = new ServerSocket(0, 5, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
            assertThat(relay.listen(GuestNetwork.WEB_ADDRESS, 22).get()).isTrue();
            assertThat(run("for port in 80 443 22; do bash -c \"cat </dev/tcp/127.77.0.1/$port\"; done"))
                    .isEqualTo("port 80\nport 443\nport 22\n");
            assertThat(run("bash -c ': </dev/tcp/127.0.0.1/" + hosts.getLocalPort() + "'"))
                    .contains("Connection refused");
            assertThat(run("tail -n +3 /proc/net/dev | cut -d: -f1").strip()).isEqualTo("lo");

            assertThat(run("getent hosts unlisted.example.test; echo $?")).isEqualTo("2\n");
            assertThat(greeter.asked.get()).contains("unlisted");
            assertThat(run("python3 -c 'import socket; print(socket.create_server((\"\", 8080)).getsockname())'"))
                    .contains("8080");
        }
    }

    @Test
    void itSeesTheNetworkFilesButCannotChangeThem() throws Exception {
        machines.start(spec(Network.FILTERED));
        write(NetworkFiles.hostDirectory(state).resolve(NetworkFiles.BUNDLE), "rewritten\n");
        assertThat(run("cat /etc/resolv.conf /etc/ssl/certs/ca-certificates.crt /run/mikan/network/ca-bundle.pem"))
                .isEqualTo("nameserver 127.0.0.1\nrewritten\nrewritten\n");
        assertThat(run("touch /etc/ssl/certs/ca-certificates.crt /run/mikan/network/helper-1-x86_64")
                        .lines())
                .hasSize(2)
                .allMatch(line -> line.contains("Read-only file system"));
    }

    @Test
    void theHelperHasNoPowersIsOutOfSightAndEndsWithTheSandbox() throws Exception {
        machines.start(spec(Network.FILTERED));
        try (Relay relay = relay(new Greeter())) {
            String user = Bubblewrap.AS_ROOT ? Bubblewrap.UNPRIVILEGED_ID : String.valueOf(JailSpec.UID);
            assertThat(Files.readString(Path.of("/proc/" + relay.pid(), "status")))
                    .contains("Uid:" + ("\t" + user).repeat(4), "NoNewPrivs:\t1")
                    .contains("CapPrm:\t0000000000000000", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000");
            assertThat(run("cat /proc/[0-9]*/comm 2>/dev/null; :"))
                    .contains("bwrap")
                    .doesNotContain("helper");

            ProcessHandle helper = ProcessHandle.of(relay.pid()).orElseThrow();
            machines.stop("a");
            assertThat(helper.isAlive()).isFalse();
            eventually(() -> !relay.isOpen());
            assertThatIOException().isThrownBy(() -> relay(new Greeter())).withMessage("the sandbox has ended");
        }
    }

    @Test
    void aSandboxWithAnotherNetworkGetsNoHelperAndMustBeReplaced() {
        for (Network network : List.of(Network.BRIDGE, Network.NONE)) {
            Machine other = machines.start(spec(network));
            assertThatIOException().isThrownBy(() -> relay(new Greeter())).withMessageContaining("not started with");
            assertThat(machines.drift(other, spec(Network.FILTERED)))
                    .contains(new Drift("its network setting changed", true));
        }
        Machine filtered = machines.start(spec(Network.FILTERED));
        assertThat(machines.drift(filtered, spec(Network.FILTERED))).isEmpty();
        assertThat(machines.drift(filtered, spec(Network.NONE)).map(Drift::unsafe))
                .contains(true);
    }

    @Test
    void aPathThatShowsAHostSocketIsRefusedOnlyWhenTheNetworkIsFiltered() throws IOException {
        Path tools = Files.createDirectories(directory.resolve("tools/run")).getParent();
        Files.setPosixFilePermissions(tools, PosixFilePermissions.fromString("rwxr-xr-x"));
        try (var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            server.bind(UnixDomainSocketAddress.of(tools.resolve("run/a b")));
            assertThatThrownBy(() -> machines.start(spec(Network.FILTERED, tools)))
                    .hasMessageContainingAll("shows the socket", "run/a b", "around the filtered network");
            assertThat(machines.start(spec(Network.NONE, tools)).running()).isTrue();
        }
    }

    @Test
    void doctorTriesTheJoinAndLeavesNothingBehind() throws IOException {
        try (var before = Files.list(state)) {
            Path[] entries = before.toArray(Path[]::new);
            assertThat(backend.diagnose())
                    .contains(Finding.ok("network", "the helper joined a trial sandbox's empty network"));
            try (var after = Files.list(state)) {
                assertThat(after).containsExactlyInAnyOrder(entries);
            }
        }
    }

    private MachineSpec spec(Network network, Path... readOnlyPaths) {
        return new MachineSpec(
                placement, "", Limits.NONE, List.of(), network, new LocalOptions(List.of(readOnlyPaths)), notice -> {});
    }

    private Relay relay(GuestNetwork.Handler handler) throws IOException {
        return Relay.open(backend.relay(placement).orElseThrow(), network -> handler, TIMEOUT);
    }

    /** Both streams of a script in the sandbox. */
    private String run(String script) throws Exception {
        var output = new ByteArrayOutputStream();
        var ended = new CompletableFuture<Void>();
        ShellConnector.Channel shell = machines.connector("a").open(new ShellConnector.Receiver() {
            @Override
            public void onBytes(Output stream, byte[] bytes, int offset, int length) {
                output.write(bytes, offset, length);
            }

            @Override
            public void onClosed(String reason) {
                ended.complete(null);
            }
        });
        byte[] input = (script + "\n").getBytes(UTF_8);
        shell.write(input, 0, input.length);
        shell.close();
        ended.get();
        return output.toString(UTF_8);
    }
}
