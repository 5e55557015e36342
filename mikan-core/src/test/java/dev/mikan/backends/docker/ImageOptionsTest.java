package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.guest.SystemOptions;
import dev.mikan.spi.BackendSettings;
import dev.mikan.testing.TestSettings;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageOptionsTest {
    static final BackendSettings DEFAULTS = TestSettings.read(new ImageProvider(), "");

    @Test
    void everyKeyReachesItsPlace() {
        BackendSettings settings = TestSettings.read(new ImageProvider(), """
                "subnetPool": "172.30.8.0/22", "image": {"user": "1000:1000", "runtime": "runsc", "install": true, "shmSize": "1g"}
                """);
        assertThat(settings.options())
                .isEqualTo(new ImageOptions(
                        Subnet.parse("172.30.8.0/22").orElseThrow(),
                        Optional.of("1000:1000"),
                        Optional.of("runsc"),
                        new SystemOptions(true, 1L << 30)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "subnetPool": "10.1.2.3/16"   | sandbox.subnetPool
            "subnetPool": "10.300.0.0/16" | sandbox.subnetPool
            "subnetPool": "127.0.0.0/16"  | sandbox.subnetPool
            "subnetPool": "10.0.0.0/30"   | sandbox.subnetPool
            "image": {"user": ["root"]}   | sandbox.image.user
            "image": {"install": "yes"}   | sandbox.image.install
            "image": {"shmSize": "0"}     | sandbox.image.shmSize
            """)
    void aBadValueIsRefused(String member, String key) {
        TestSettings.assertRefused(new ImageProvider(), member, key);
    }
}
