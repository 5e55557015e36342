package dev.mikan.backends.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Event;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.Program;
import dev.mikan.testing.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LoginTest extends SshFixture {
    @ParameterizedTest
    @CsvSource({"ecdsa, RFC4716", "rsa, RFC4716", "rsa, PEM", "ecdsa, PKCS8"})
    void eachDefaultKeyLogsIn(String type, String format) throws IOException {
        Files.delete(ssh.resolve("id_ed25519"));
        authorize(newKey("id_" + type, "-t", type, "-b", type.equals("rsa") ? "2048" : "384", "-m", format, "-N", ""));
        assertThat(logIn()).isEqualTo("root");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ed25519", "rsa"})
    void aLockedKeyIsNamedAndThenWorksThroughTheAgent(String type) throws Exception {
        Files.delete(ssh.resolve("id_ed25519"));
        Path key = newKey("work", "-t", type, "-b", "2048", "-N", "");
        authorize(key);
        Path socket = home.resolve("agent");
        Process agent = new ProcessBuilder("ssh-agent", "-D", "-a", socket.toString()).start();
        try {
            await().atMost(PATIENCE)
                    .until(() ->
                            Program.run(List.of("ssh-add", key.toString()), Map.of("SSH_AUTH_SOCK", socket.toString()))
                                            .exitCode()
                                    == 0);
            run("ssh-keygen", "-p", "-a", "1", "-N", "passphrase", "-f", key.toString());
            configure("IdentityFile ~/.ssh/work\nIdentitiesOnly yes");
            assertRefused(Kind.DENIED, this::logIn)
                    .hasMessageContaining(key + " has a passphrase, so load it with ssh-add");

            environment.put("SSH_AUTH_SOCK", socket.toString());
            assertThat(logIn()).isEqualTo("root");
            configure("IdentitiesOnly yes");
            assertRefused(Kind.DENIED, this::logIn).hasMessageContaining("no usable key");
            configure("");
            assertThat(logIn()).isEqualTo("root");
        } finally {
            agent.destroy();
        }
    }

    @Test
    void aDeadAgentDoesNotKeepAKeyFileFromWorking() {
        environment.put("SSH_AUTH_SOCK", home.resolve("gone").toString());
        assertThat(logIn()).isEqualTo("root");
    }

    @Test
    void aRefusedLoginNamesTheKeysAndRecordsNoHost() throws IOException {
        configure("User nobody");
        assertRefused(Kind.DENIED, this::logIn)
                .hasMessageContainingAll(
                        "nobody@127.0.0.1:", "accepts none of " + ssh.resolve("id_ed25519"), "authorized_keys");
        assertThat(ssh.resolve("known_hosts")).doesNotExist();
    }

    @Test
    void theSettingsNameTheKeyAndTheKnownHosts() throws IOException {
        Files.move(ssh.resolve("id_ed25519"), home.resolve("vm key"));
        PrivateFiles.write(
                home.resolve("state/settings.json"), """
                {"sandbox": {"ssh": {"identityFile": "%1$s/vm key", "knownHostsFile": "%1$s/hosts/vm"}}}""".formatted(home).getBytes(UTF_8));
        assertThat(logIn()).isEqualTo("root");
        assertThat(home.resolve("hosts/vm")).content().contains(" ssh-ed25519 ");
        assertThat(ssh.resolve("known_hosts")).doesNotExist();
    }

    @Test
    void aNewHostIsTrustedOnceAndAChangedKeyIsRefusedWithAFixThatWorks() throws IOException {
        Files.writeString(ssh.resolve("known_hosts"), "# no newline after this");
        logIn();
        logIn();
        assertThat(events)
                .filteredOn(Event.Warning.class::isInstance)
                .singleElement()
                .asString()
                .contains("Trusting", "SHA256:");
        run(
                "ssh",
                "-F",
                rig.directory() + "/ssh_config",
                "-p",
                "" + wire.port(),
                "-o",
                "UserKnownHostsFile=" + ssh + "/known_hosts",
                "vm",
                "true");

        String rebuilt = Files.readString(newKey("rebuilt", "-t", "ed25519", "-N", ""));
        changeInVm("host_ed25519", old -> rebuilt);
        changeInVm("host_ed25519.pub", old -> run("cat", ssh + "/rebuilt.pub"));
        String message = assertRefused(Kind.DENIED, this::logIn)
                .hasMessageContaining("has changed from the one in line 2")
                .actual()
                .getMessage();
        run("sh", "-c", message.substring(message.indexOf("ssh-keygen")));
        assertThat(logIn()).isEqualTo("root");
    }

    @Test
    void aKeyThatChangesWhileMikanRunsIsRefusedToo() throws IOException {
        try (Sandboxes sandboxes = builder().open()) {
            changeInVm("sshd_config", config -> config.replace("HostKey /etc/ssh/host_ed25519\n", ""));
            wire.cut();
            assertRefused(Kind.DENIED, () -> sandboxes.conversation("D1").run("true"))
                    .hasMessageContaining("has changed");
        }
    }

    @Test
    void aHostThatIsKnownByAHashedNameAndAnotherOfItsKeysIsAccepted() throws IOException {
        Files.writeString(ssh.resolve("known_hosts"), hostLine("ecdsa"));
        run("ssh-keygen", "-H", "-f", ssh + "/known_hosts");
        configure("StrictHostKeyChecking yes");
        assertThat(logIn()).isEqualTo("root");
    }

    @Test
    void anUnknownHostUnderStrictCheckingAndARevokedKeyAreRefused() throws IOException {
        configure("StrictHostKeyChecking yes");
        assertRefused(Kind.DENIED, this::logIn).hasMessageContaining("StrictHostKeyChecking is on");
        Files.writeString(
                ssh.resolve("known_hosts"), "damaged\n" + hostLine("ed25519") + "@revoked " + hostLine("ed25519"));
        assertRefused(Kind.DENIED, this::logIn).hasMessageContaining("is revoked");
    }

    @Test
    void anIpv6AddressInBracketsIsReached() throws IOException {
        assumeTrue(
                NetworkInterface.getByInetAddress(InetAddress.getAllByName("::1")[0]) != null,
                "there is no IPv6 loopback");
        try (var six = new Wire(InetAddress.getAllByName("::1")[0], rig.port());
                Sandboxes sandboxes = builder()
                        .mode("firecracker:[::1]:/srv:agent:" + six.port())
                        .open()) {
            assertThat(sandboxes.conversation("D1").run("id -un").stdout()).isEqualTo("agent\n");
            assertThat(ssh.resolve("known_hosts")).content().startsWith("[::1]:" + six.port() + " ");
        }
    }

    @Test
    void aVmBehindAJumpHostIsReached() throws IOException {
        // A second sshd that only the rig's own network can reach.
        changeInVm("sshd_config", config -> config + "PidFile none\n");
        String port = String.valueOf(wire.port());
        String config = rig.directory() + "/ssh_config";
        String pid = run(
                "ssh", "-F", config, "vm", "/usr/sbin/sshd -D -p " + port + " </dev/null >/dev/null 2>&1 & echo $!");
        try {
            configure("Host vm\nProxyJump agent@127.0.0.1:" + rig.port());
            await().atMost(PATIENCE).ignoreExceptions().until(() -> logIn().equals("root"));
            assertThat(wire.connectionsMade()).isZero();
        } finally {
            run("ssh", "-F", config, "vm", "kill " + pid);
        }
    }

    @Test
    void aVmThatIsDownOrMuteIsRefusedWithTheCause() throws IOException {
        try (var mute = new ServerSocket(0, 5, InetAddress.getLoopbackAddress())) {
            configure("ConnectTimeout 1\nPort " + mute.getLocalPort());
            assertRefused(Kind.UNAVAILABLE, this::logIn).hasMessageContaining("no answer within 1 s");
        }
        assertRefused(Kind.UNAVAILABLE, this::logIn)
                .hasMessageContainingAll("Could not reach root@127.0.0.1:", "refused");
    }

    @Test
    void doctorNamesAMissingWorkspace() throws IOException {
        Path workspace = rig.root().resolve("workspace");
        Files.move(workspace, workspace.resolveSibling("away"));
        try {
            assertThat(builder().diagnose())
                    .anyMatch(finding -> finding.detail().startsWith("The VM has no /workspace."));
        } finally {
            Files.move(workspace.resolveSibling("away"), workspace);
        }
    }

    private Path newKey(String name, String... options) {
        Path key = ssh.resolve(name);
        run(Stream.concat(Stream.of("ssh-keygen", "-q", "-f", key.toString()), Stream.of(options))
                .toArray(String[]::new));
        return key;
    }

    private void authorize(Path key) throws IOException {
        String line = Files.readString(Path.of(key + ".pub"));
        changeInVm("authorized_keys", keys -> keys + line);
    }

    private String hostLine(String type) throws IOException {
        return "[127.0.0.1]:" + wire.port() + " "
                + Files.readString(rig.root().resolve("etc/ssh/host_" + type + ".pub"));
    }
}
