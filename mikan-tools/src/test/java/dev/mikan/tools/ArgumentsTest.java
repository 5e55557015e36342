package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Arguments as models send them. */
class ArgumentsTest extends ToolsFixture {
    @Test
    void wrongArgumentsAreToolErrorsThatNameTheFix() throws IOException {
        assertThat(failed("bash", "command", "true", "conversation", "D2"))
                .contains("no field 'conversation'", "command, timeout, background");
        assertThat(failed("bash", "command", "true", "background", true, "timeout", 1))
                .contains("Leave timeout out");
        assertThat(failed("job", "action", "tail")).contains("list, status, output, kill");
        assertThat(failed("job", "action", "kill")).contains("'id' is missing");
        assertThat(failed("sandbox", "action", "status", "memory", "1g")).contains("use the action set");
        assertThat(failed("sandbox", "action", "set", "cpus", 1)).contains("image:");
        assertThat(ok("sandbox", "action", "status")).contains("Mode: host", "none can be set");
    }
}
