package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.Program;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Snapshots, forks and templates, in the mode and workspace that were last used. */
@Execution(ExecutionMode.CONCURRENT)
class SnapshotCommandTest extends WithMikan {
    private String exec(String conversation, String script) {
        return mikan.run("exec", "--sandbox=local", "--conversation=" + conversation, "work", "--", script)
                .orThrow();
    }

    @Test
    void aStateIsSavedRestoredAndForked() throws IOException {
        settings("{\"templates\": {\"data\": {\"env\": {\"KIND\": \"data\"}}}}");
        exec("default", "echo old > file");
        mikan.run("template", "set", "data").orThrow();
        assertThat(mikan.run("snapshot", "create").orThrow()).isEqualTo("snapshot-1");
        exec("default", "echo new > file");
        assertThat(mikan.run("snapshot", "restore", "snapshot-1").stderr())
                .contains("Restored 'default'", "before-restore");
        assertThat(directory.resolve("work/default/file")).hasContent("old");
        assertThat(mikan.run("fork", "copy", "--snapshot=before-restore").stderr())
                .contains("/workspace/default");
        assertThat(exec("copy", "cat file; echo $KIND")).isEqualTo("new\ndata");

        mikan.run("snapshot", "rm", "before-restore").orThrow();
        assertThat(mikan.run("snapshot", "list").orThrow())
                .matches("NAME +CREATED +SIZE +CONSISTENT\nsnapshot-1 .* 4b +yes");
        mikan.run("template", "unset").orThrow();
        assertThat(mikan.run("--conversation=copy", "template", "list").orThrow())
                .isEqualTo("data  chosen for 'copy'");
        assertThat(mikan.run("log", "--conversation=default").orThrow())
                .containsSubsequence(
                        "template=data", "snapshot action=create", "snapshot action=restore", "fork fork=copy");
    }

    @Test
    void aModeWithNoneSaysWhichHaveThem() {
        Program refused = mikan.run("snapshot", "create", "--workspace=work");
        assertThat(refused.exitCode()).isEqualTo(1);
        assertThat(refused.stderr())
                .contains("needs image:, local or kubernetes:")
                .hasLineCount(1);
    }
}
