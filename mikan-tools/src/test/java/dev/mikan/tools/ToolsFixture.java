package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.util.HashMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** One sandbox in the mode {@code host}, with a secret in its vault, for all of a class's tests. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class ToolsFixture {
    protected static final String SECRET = "hunter2-secret-value";

    protected Path state;
    protected Path workspace;
    protected Sandboxes sandboxes;
    protected Sandbox sandbox;

    @BeforeAll
    void open(@TempDir Path directory) {
        state = directory.resolve("state");
        workspace = directory.resolve("workspace");
        sandboxes =
                Sandboxes.builder().stateDirectory(state).workspace(workspace).open();
        sandbox = sandboxes.conversation("D1");
        sandbox.vault().putEnv("KEY", SECRET);
        sandbox.warm();
    }

    @AfterAll
    void close() {
        sandboxes.close();
    }

    protected String mask(String text) {
        return sandbox.vault().mask().apply(text);
    }

    protected String ok(String tool, Object... namesAndValues) {
        return text(call(tool, namesAndValues), false);
    }

    protected String failed(String tool, Object... namesAndValues) {
        return text(call(tool, namesAndValues), true);
    }

    protected ToolResult call(String tool, Object... namesAndValues) {
        var arguments = new HashMap<String, Object>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            arguments.put((String) namesAndValues[i], namesAndValues[i + 1]);
        }
        return AgentTools.of(sandbox).call(tool, arguments);
    }

    private static String text(ToolResult result, boolean isError) {
        assertThat(result.isError()).withFailMessage(result::text).isEqualTo(isError);
        return result.text();
    }
}
