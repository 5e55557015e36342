package dev.mikan.tools;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Sandboxes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

class LocalAgentTest extends ScriptedAgent {
    @Override
    String configure(Sandboxes.Builder builder) {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
        builder.mode("local").environment(Map.of("PATH", "/usr/bin:/bin"));
        return "127.0.0.1";
    }

    @Override
    List<String> nearSandboxes(List<String> command) {
        return command;
    }
}
