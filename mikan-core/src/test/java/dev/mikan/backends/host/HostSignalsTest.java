package dev.mikan.backends.host;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.OddStart;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostSignalsTest {
    @Test
    void commandsInheritMikansVariablesButNotItsIgnoredSignals(@TempDir Path directory) {
        String script = OddStart.SIGNALS + "; env | grep ^PERL";
        assertThat(OddStart.run("host", directory.resolve("state"), directory.resolve("workspace"), Map.of(), script))
                .isEqualTo(OddStart.NO_SIGNALS + "\nPERL5OPT=-Mabsent");
    }
}
