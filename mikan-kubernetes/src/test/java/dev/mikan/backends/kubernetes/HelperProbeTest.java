package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.internal.guest.relay.HelperBinaries;
import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The helper's two ends of a connection, for each processor, in a network namespace that has only loopback. */
class HelperProbeTest {
    private static final String SCRIPT = """
            ip link set lo up
            for address in 7f000001 00000000000000000000000000000001; do
                "$@" probe-connect $address 4000
                "$@" probe-listen $address 4000 &
                until [ "$("$@" probe-connect $address 4000)" = open ] || ! kill -0 $!; do sleep 0.05; done
                "$@" probe-connect $address 4000
                "$@" probe-connect $address 4001
                kill $!
            done
            for bad in '7f0001 1' '7f00000g 1' '7f000001 0' '7f000001 65536' '7f000001 x'; do
                "$@" probe-connect $bad || echo failed
            done""";

    @ParameterizedTest
    @ValueSource(strings = {"x86_64", "aarch64"})
    void itTellsAnOpenPortFromAClosedOneAndABadArgumentFromBoth(String processor, @TempDir Path directory)
            throws IOException {
        // The rig needs root, as a network namespace does.
        Rigs.require("k8s");
        String emulator = "/usr/bin/qemu-" + processor;
        assumeTrue(Files.isExecutable(Path.of(emulator)), "qemu-user is not installed");
        Path helper = Files.write(directory.resolve("helper"), HelperBinaries.read(processor));
        assertThat(helper.toFile().setExecutable(true)).isTrue();

        Program run = Program.run(
                List.of("unshare", "--net", "sh", "-c", SCRIPT, "sh", emulator, helper.toString()), Map.of());

        assertThat(run.stdout()).as(run.stderr()).isEqualTo("closed\nopen\nclosed\n".repeat(2) + "failed\n".repeat(5));
    }
}
