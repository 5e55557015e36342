package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.spi.SettingsSection;
import java.util.ArrayList;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ModeTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "host",
                "local",
                "container:my_tools.1",
                "image:alpine",
                "image:localhost:5000/a/b:1",
                "image:a@sha256:ab",
                "cloudflare:bot"
            })
    void everyModeParsesAndPrintsAsItWasWritten(String text) {
        assertThat(Mode.parse(text)).hasToString(text);
    }

    @Test
    void aModeWhoseModuleIsMissingNamesIt() {
        assertThatThrownBy(() -> Mode.parse("firecracker:vm:/w")).hasMessageContaining("Add mikan-ssh");
        assertThatThrownBy(() -> Mode.parse("kubernetes:alpine")).hasMessageContaining("Add mikan-kubernetes");
    }

    @Test
    void theKeysOfOtherModesAreCheckedAndThoseOfMissingModulesAccepted() {
        var section = new SettingsSection(
                Map.of("subnetPool", "10.9.0.0/16", "kubernetes", Map.of("namespace", "a"), "ssh.identityFile", "/k"),
                "file",
                "sandbox.");
        Mode.parse("host").readSettings(section);
        var warnings = new ArrayList<String>();
        section.warnOfUnknown(warnings::add);
        assertThat(warnings).isEmpty();

        var bad = new SettingsSection(Map.of("subnetPool", "x"), "file", "sandbox.");
        assertThatThrownBy(() -> Mode.parse("host").readSettings(bad)).hasMessageContaining("sandbox.subnetPool");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "docker:tools|Use container:NAME for an existing container, or image:IMAGE",
                "vm|Use host, local",
                "host:x|Use host, local",
                "container:|such as container:tools",
                "image:a b|such as image:alpine",
                "image:a/../b|such as image:alpine"
            })
    void aBadModeIsRefusedWithTheFix(String text, String fix) {
        assertThatThrownBy(() -> Mode.parse(text))
                .isInstanceOf(MikanException.class)
                .hasMessageContaining(text)
                .hasMessageContaining(fix);
    }
}
