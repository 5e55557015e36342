package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Capability;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.Sandbox;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;

/** Ports in every mode that has them. A mode without them passes each case by refusing. */
public abstract class PortContract extends TerminalContract {
    private boolean refusesPorts() {
        if (!can(Capability.PORTS)) {
            assertRefused(
                    Kind.UNSUPPORTED,
                    "Reaching a port needs",
                    () -> sandbox().ports().connect(3000));
        }
        return !can(Capability.PORTS);
    }

    /** The check of {@link Capability#PORTS}. Docker gives a container on a bridge no ::1. */
    void aServerOnEitherLoopbackAddressIsReachedOrPortsAreRefusedByName() throws IOException {
        if (refusesPorts()) {
            return;
        }
        Sandbox sandbox = sandbox();
        boolean hasIpv6 =
                output(sandbox, "cat /proc/net/if_inet6 2>/dev/null; :").contains("0".repeat(31) + "1");
        for (String address : hasIpv6 ? new String[] {"127.0.0.1", "::1"} : new String[] {"127.0.0.1"}) {
            try (var server = GuestServer.web(sandbox, address);
                    PortConnection connection = sandbox.ports().connect(server.port())) {
                connection.output().write("GET / HTTP/1.0\r\n\r\n".getBytes(UTF_8));
                assertThat(new String(connection.input().readAllBytes(), UTF_8)).endsWith("from " + address + "\n");
            }
        }
    }

    @Case
    void aClosedPortIsRefusedAndAServerAnswersAfterAHalfClose() throws IOException {
        if (refusesPorts()) {
            return;
        }
        Sandbox sandbox = sandbox();
        int port;
        try (var server = GuestServer.running(sandbox, "wc -c");
                PortConnection connection = sandbox.ports().connect(server.port())) {
            port = server.port();
            connection.output().write(randomBytes(100_000));
            connection.output().close();
            assertThat(new String(connection.input().readAllBytes(), UTF_8)).isEqualToIgnoringWhitespace("100000");
            assertThatThrownBy(() -> connection.output().write(1)).isInstanceOf(IOException.class);
        }
        assertRefused(
                Kind.NOT_FOUND,
                "Nothing listens on port " + port,
                () -> sandbox.ports().connect(port));
        assertRefused(Kind.INVALID, "1 to 65535", () -> sandbox.ports().connect(65536));
    }

    @Case
    void aHundredMegabytesGoEachWayWhileAnotherConnectionIsStalled() throws IOException {
        if (refusesPorts()) {
            return;
        }
        Sandbox sandbox = sandbox();
        try (var server = GuestServer.running(sandbox, "cat");
                PortConnection stalled = sandbox.ports().connect(server.port());
                PortConnection connection = sandbox.ports().connect(server.port())) {
            var accepted = new AtomicLong();
            CompletableFuture<Long> unread = send(stalled, 1000, accepted);
            CompletableFuture<Long> sent = send(connection, 100, new AtomicLong());
            var received = new CheckedInputStream(connection.input(), new CRC32());
            long count = 0;
            var buffer = new byte[64 << 10];
            for (int length; (length = received.read(buffer)) >= 0; ) {
                count += length;
            }
            assertThat(count).isEqualTo(100_000_000);
            assertThat(received.getChecksum().getValue()).isEqualTo(sent.join());
            // The rest is in the buffers of the guest's kernel.
            assertThat(accepted.get()).isLessThan(80);
            stalled.reset();
            assertThat(unread).failsWithin(TIMEOUT);
        }
    }

    /** Gives the checksum of what it sent. */
    private static CompletableFuture<Long> send(PortConnection connection, int megabytes, AtomicLong progress) {
        return CompletableFuture.supplyAsync(
                () -> {
                    var checksum = new CRC32();
                    byte[] block = randomBytes(1_000_000);
                    try (OutputStream out = new CheckedOutputStream(connection.output(), checksum)) {
                        while (progress.get() < megabytes) {
                            out.write(block);
                            block[0] = (byte) progress.incrementAndGet();
                        }
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                    return checksum.getValue();
                },
                Thread::startVirtualThread);
    }
}
