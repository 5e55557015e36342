package dev.mikan.backends.ssh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.Sandboxes;
import dev.mikan.spi.BackendSettings;
import dev.mikan.testing.TestSettings;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SshProviderTest {
    @Test
    void theArgumentHasItsParts() {
        assertThat(VmAddress.parse("vm1:/srv/my work"))
                .isEqualTo(new VmAddress("vm1", "/srv/my work", Optional.empty(), OptionalInt.empty()));
        assertThat(VmAddress.parse("172.16.0.2:/w:ubuntu"))
                .isEqualTo(new VmAddress("172.16.0.2", "/w", Optional.of("ubuntu"), OptionalInt.empty()));
        assertThat(VmAddress.parse("[fe80::1%eth0]:/w:me:2222"))
                .isEqualTo(new VmAddress("fe80::1%eth0", "/w", Optional.of("me"), OptionalInt.of(2222)));
    }

    @ParameterizedTest
    @CsvSource({"firecracker:vm,VM:HOSTPATH", "firecracker:::1:/w,brackets", "firecracker:vm:/w:root:70000,1 to 65535"})
    void aBadModeIsRefusedWithTheFix(String text, String fix) {
        assertThatThrownBy(() -> Sandboxes.builder().mode(text))
                .isInstanceOf(MikanException.class)
                .hasMessageContainingAll(text, fix);
    }

    @Test
    void everyKeyReachesItsPlace() {
        BackendSettings settings = TestSettings.read(
                new SshProvider(), "\"ssh\": {\"identityFile\": \"~/key\", \"knownHostsFile\": \"/etc/hosts.known\"}");
        assertThat(settings.options())
                .isEqualTo(new SshOptions(
                        Optional.of(System.getProperty("user.home") + "/key"), Optional.of("/etc/hosts.known")));
    }
}
