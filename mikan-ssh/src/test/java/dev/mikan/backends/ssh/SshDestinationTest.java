package dev.mikan.backends.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reads configurations. Nothing here connects. */
class SshDestinationTest {
    @TempDir
    Path home;

    @Test
    void withNoConfigurationItIsRootAtPort22() {
        SshDestination destination = resolve("vm.invalid:/srv");
        assertThat(destination).hasToString("root@vm.invalid:22");
        assertThat(destination.hostKeyName()).isEqualTo("vm.invalid");
        assertThat(destination.knownHosts()).startsWith(home.resolve(".ssh/known_hosts"));
        assertThat(destination.agent()).isEmpty();
    }

    @Test
    void theFirstValueWinsAcrossIncludesPatternsAndMatches() {
        write("conf.d/10-vm", """
                Host other
                  Port 1
                Host "v?" !vx # a comment
                  hostname = %h.invalid
                  IdentityFile "~/my keys/%r@%h"
                """);
        write("config", """
                Include conf.d/* absent
                Match exec false
                  User never
                Match host *.invalid originalhost a,vm
                  Port=2200
                  ServerAliveInterval 1m30s
                Host *
                  User dev
                  Port 2
                  IdentityFile %d/second
                  IdentityAgent ${HOME}/agent
                """);
        SshDestination destination = resolve("vm:/srv");
        assertThat(destination).hasToString("dev@vm.invalid:2200");
        assertThat(destination.hostKeyName()).isEqualTo("[vm.invalid]:2200");
        assertThat(destination.identityFiles())
                .containsExactly(home.resolve("my keys/dev@vm.invalid"), home.resolve("second"));
        assertThat(destination.agent()).hasValue(home.resolve("agent"));
        assertThat(destination.timing().aliveInterval()).hasSeconds(90);
        assertThat(resolve("vx:/srv")).hasToString("dev@vx:2");
        assertThat(resolve("vm:/srv:me:7")).hasToString("me@vm.invalid:7");
    }

    @Test
    void jumpHostsAreChainedAndHaveTheirOwnConfiguration() {
        write("config", "Host vm\nProxyJump a@first:1,second\nHost second\nUser b\nHostName 2.invalid");
        SshDestination second = resolve("vm:/srv").jump().orElseThrow();
        assertThat(second).hasToString("b@2.invalid:22");
        assertThat(second.jump().orElseThrow()).hasToString("a@first:1");
    }

    @ParameterizedTest
    @CsvSource({
        "ProxyCommand nc %h %p, Use ProxyJump",
        "ProxyJump gate, leads back to itself",
        "Include config, includes itself",
        "Port ssh, a number such as 22",
        "ConnectTimeout soon, a time such as 30"
    })
    void whatCannotBeHonouredIsRefused(String line, String fix) {
        write("config", line);
        assertThatThrownBy(() -> resolve("vm:/srv"))
                .isInstanceOf(MikanException.class)
                .hasMessageContaining(fix);
    }

    private void write(String name, String text) {
        PrivateFiles.write(home.resolve(".ssh").resolve(name), text.getBytes(UTF_8));
    }

    private SshDestination resolve(String rest) {
        return SshDestination.of(
                VmAddress.parse(rest),
                new SshOptions(Optional.empty(), Optional.empty()),
                Map.of("HOME", home.toString()));
    }
}
