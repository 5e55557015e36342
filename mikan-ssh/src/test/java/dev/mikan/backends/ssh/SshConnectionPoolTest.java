package dev.mikan.backends.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SshConnectionPoolTest extends SshFixture {
    @Test
    void commandsOfManyConversationsShareOneConnection() {
        try (Sandboxes sandboxes = builder().open()) {
            for (int n = 0; n < 20; n++) {
                assertThat(sandboxes.conversation("D" + n % 2).run("echo " + n).stdout())
                        .isEqualTo(n + "\n");
            }
            assertThat(wire.connectionsMade()).isEqualTo(1);
        }
        await().atMost(PATIENCE).until(() -> wire.connectionsOpen() == 0);
    }

    @ParameterizedTest
    @CsvSource({"10, 24", "2, 7"})
    void moreCommandsThanAConnectionCarriesRunAtOnce(int maxSessions, int commands) throws IOException {
        changeInVm("sshd_config", config -> config + "MaxSessions " + maxSessions + "\n");
        try (Sandboxes sandboxes = builder().open()) {
            var started = new AtomicInteger();
            List<Execution> running = Stream.generate(() -> sandboxes
                            .conversation("D1")
                            .start(Command.of("echo; sleep 300"), (stream, bytes) -> started.incrementAndGet()))
                    .limit(commands)
                    .toList();
            await().atMost(PATIENCE).until(() -> started.get() == commands);
            assertThat(wire.connectionsOpen()).isGreaterThan(commands / maxSessions);
            running.forEach(Execution::cancel);
            assertThat(running)
                    .allMatch(execution -> execution.await().outcome().equals(new Outcome.Cancelled()));
        }
    }

    @Test
    void aServerThatAllowsNoShellSaysSo() throws IOException {
        changeInVm("sshd_config", config -> config + "MaxSessions 0\n");
        assertRefused(MikanException.Kind.UNAVAILABLE, this::logIn).hasMessageContaining("MaxSessions");
    }

    @Test
    void aBlockedReaderStallsNoOtherChannelOfItsConnectionAndLosesNothing() {
        try (Sandboxes sandboxes = builder().open()) {
            var release = new CompletableFuture<Boolean>();
            var received = new AtomicLong();
            Execution blocked = sandboxes
                    .conversation("D1")
                    .start(Command.of("head -c 30000000 /dev/zero"), (stream, bytes) -> {
                        received.addAndGet(bytes.length);
                        release.join();
                    });
            await().atMost(PATIENCE).until(() -> received.get() > 0);
            assertThat(sandboxes
                            .conversation("D2")
                            .run("head -c 10000000 /dev/zero")
                            .stdoutBytes())
                    .hasSize(10_000_000);
            assertThat(wire.connectionsMade()).isEqualTo(1);
            assertThat(sandboxes
                            .conversation("D2")
                            .run("pgrep -cf '^head -c 30000000'")
                            .stdout())
                    .isEqualTo("1\n");
            release.complete(true);
            assertThat(blocked.await().exitCode()).hasValue(0);
            assertThat(received).hasValue(30_000_000);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aDroppedOrSilentConnectionLosesItsCommandEndsItAndIsMadeAgain(boolean dropped) throws IOException {
        configure(dropped ? "" : "ServerAliveInterval 1\nServerAliveCountMax 2");
        try (Sandboxes sandboxes = builder().open()) {
            Sandbox sandbox = sandboxes.conversation("D1");
            var pid = new CompletableFuture<String>();
            Execution execution = sandbox.start(
                    Command.of("echo $$; sleep 300"),
                    (stream, bytes) -> pid.complete(new String(bytes, UTF_8).strip()));
            String alive = "kill -0 " + pid.join();
            if (dropped) {
                wire.cut();
            } else {
                wire.silence();
            }
            assertThat(execution.await(PATIENCE).orElseThrow().outcome()).isInstanceOf(Outcome.Lost.class);
            assertThat(sandbox.run("echo back").stdout()).isEqualTo("back\n");
            await().atMost(PATIENCE).until(() -> !sandbox.run(alive).succeeded());
        }
    }

    @Test
    void aLongTransferOutlastsKeyRenewals() throws IOException {
        changeInVm("sshd_config", config -> config + "RekeyLimit 1M\n");
        try (Sandboxes sandboxes = builder().open()) {
            byte[] data = new byte[6 << 20];
            new Random(1).nextBytes(data);
            assertThat(sandboxes
                            .conversation("D1")
                            .run(Command.of("cat").withStdin(data))
                            .stdoutBytes())
                    .isEqualTo(data);
        }
    }

    @Test
    void withNoVaultOnlyTheDefaultsAreInjectedAndFilesAreNotProjectedUnasked() {
        environment.put("HOST_ONLY", "x");
        try (Sandboxes sandboxes = builder().open()) {
            Sandbox sandbox = sandboxes.conversation("D1");
            String names = "env | cut -d = -f 1 | grep -vx 'OLDPWD\\|MIKAN_COMMAND_ID' | sort";
            String defaults = "DEBIAN_FRONTEND EDITOR GH_PROMPT_DISABLED GIT_CONFIG_PARAMETERS GIT_EDITOR GIT_PAGER"
                    + " GIT_TERMINAL_PROMPT LANG NPM_CONFIG_PREFIX PAGER PIP_BREAK_SYSTEM_PACKAGES PIP_NO_INPUT"
                    + " PYTHONUNBUFFERED TAR_OPTIONS TZ";
            String overSsh = run("ssh", "-F", rig.directory() + "/ssh_config", "vm", names);
            assertThat(sandbox.run(names).stdout().split("\n")).containsOnly((defaults + " " + overSsh).split("\\s+"));
            sandbox.vault().putFile("unasked", new byte[] {1});
            assertThat(sandbox.run("echo $HOME; find ~ -name unasked").stdout()).isEqualTo("/root\n");
        }
    }
}
