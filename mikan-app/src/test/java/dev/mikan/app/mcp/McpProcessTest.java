package dev.mikan.app.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class McpProcessTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whenTheClientLeavesItsCommandIsEndedAndStdoutHeldOnlyTheProtocol(boolean bySignal, @TempDir Path directory)
            throws IOException {
        try (var mcp = MikanProcess.in(directory).start("mcp", "workspace")) {
            mcp.send("""
                    {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"bash","_meta":{"progressToken":1},\
                    "arguments":{"command":"echo pid $$; exec sleep 300"}}}
                    """);
            ProcessHandle command = ProcessHandle.of(
                            Long.parseLong(mcp.awaitOutput("pid (\\d+)\"").group(1)))
                    .orElseThrow();

            if (bySignal) {
                mcp.signal("TERM");
            } else {
                mcp.process().getOutputStream().close();
            }

            Program end = mcp.finish();
            assertThat(end.exitCode()).isZero();
            assertThat(end.stderr()).isEmpty();
            assertThat(end.stdout().lines()).allMatch(line -> line.startsWith("{\"jsonrpc\""));
            assertThat(command.isAlive()).isFalse();
        }
    }
}
