package dev.mikan.internal.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The test images have no sudo, so these are the words of Debian 12's. */
class InstallAdviceTest {
    private static Optional<String> advice(String output, boolean install) {
        return InstallAdvice.inImage(output, () -> new SystemOptions(install, SystemOptions.DEFAULTS.shmBytes()));
    }

    @Test
    void rootsSudoNeedsOnlyTheInstallSetting() {
        String said = "sudo: PERM_SUDOERS: setresuid(-1, 1, -1): Operation not permitted";
        assertThat(advice(said, false).orElseThrow())
                .contains("sandbox.image.install")
                .doesNotContain("sandbox.image.user");
    }

    @Test
    void aSettingThatIsOnAlreadyIsNotAdvised() {
        assertThat(advice("sudo: unable to send audit message: Operation not permitted", true))
                .isEmpty();
        String said = "sudo: The \"no new privileges\" flag is set, which prevents sudo from running as root.";
        assertThat(advice(said, false).orElseThrow()).contains("sandbox.image.user", "sandbox.image.install");
        assertThat(advice(said, true).orElseThrow())
                .contains("sandbox.image.user")
                .doesNotContain("sandbox.image.install");
    }
}
