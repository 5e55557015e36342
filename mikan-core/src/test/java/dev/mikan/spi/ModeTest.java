package dev.mikan.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import java.util.Optional;
import java.util.OptionalInt;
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
                "kubernetes:alpine:3",
                "cloudflare:bot",
                "firecracker:vm1:/srv/my work",
                "firecracker:172.16.0.2:/w:ubuntu",
                "firecracker:[fe80::1%eth0]:/w:root:2222"
            })
    void everyModeParsesAndPrintsAsItWasWritten(String text) {
        assertThat(Mode.parse(text)).hasToString(text);
    }

    @Test
    void aFirecrackerModeHasItsParts() {
        assertThat(Mode.parse("firecracker:[::1]:/w:me:2222"))
                .isEqualTo(new Mode.Firecracker("::1", "/w", Optional.of("me"), OptionalInt.of(2222)));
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
                "image:a/../b|such as image:alpine",
                "firecracker:vm|VM:HOSTPATH",
                "firecracker:::1:/w|brackets",
                "firecracker:vm:/w:root:70000|1 to 65535"
            })
    void aBadModeIsRefusedWithTheFix(String text, String fix) {
        assertThatThrownBy(() -> Mode.parse(text))
                .isInstanceOf(MikanException.class)
                .hasMessageContaining(text)
                .hasMessageContaining(fix);
    }
}
