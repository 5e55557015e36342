package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Arguments as models send them. */
class ToolArgumentsTest extends ToolsFixture {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'command': 'echo hi', 'timeout': ''}",
                "{'command': 'echo hi', 'timeout': 0, 'background': '', 'cwd': ''}",
                "{'command': 'echo hi', 'timeout': 'null', 'background': 'False', 'cwd': null}",
                "{'command': 'echo hi', 'timeout': ' 30 ', 'background': 0}",
                "{'command': 'echo hi', 'timeout': '2m'}",
                "{'command': 'echo hi', 'timeout_ms': 30000}",
                "{'command': 'echo hi', 'description': 'Greets', 'requires_approval': false, 'env': {}}",
                "{'cmd': 'echo hi', 'run_in_background': false}",
                "{'Command': 'echo hi', 'cmd': 'echo hi',}",
                "{'command': ['bash', '-c', 'echo hi']}",
                "{'command': ['echo hi']}",
                "{'command': 'true\necho hi'}",
                "{'arguments': {'command': 'echo hi'}}",
                "'{\\'command\\': \\'echo hi\\'}'"
            })
    void aCallWhoseMeaningIsPlainRuns(String json) {
        ToolResult result = AgentTools.of(sandbox).call("bash", json.replace('\'', '"'));

        assertThat(result.text()).isEqualTo("hi\n");
        assertThat(result.isError()).isFalse();
    }

    @Test
    void aTimeoutKeepsItsUnit() {
        assertThat(failed("bash", "command", "sleep 300", "timeout_ms", 200)).contains("Timed out after 0.2 s");
        assertThat(failed("bash", "command", "sleep 300", "timeout", "200ms")).contains("Timed out after 0.2 s");
    }

    @Test
    void theFileToolsTakeTheNamesThatOtherAgentsUse() {
        ok("Write", "file_path", "notes", "file_text", "one\ntwo\n3\n", "encoding", "UTF-8", "append", false);
        ok("edit", "file_path", "notes", "old_string", "one", "new_string", "");
        ok("edit", "path", "notes", "old_text", 3, "new_text", "none");

        assertThat(ok("read", "filePath", "notes", "offset", 0, "limit", "")).isEqualTo("\ntwo\nnone\n");
        assertThat(ok("read", "path", "notes", "start_line", "3")).isEqualTo("none\n");
    }

    @Test
    void aFieldThatWouldChangeTheMeaningIsRefusedAndNothingIsDone() throws IOException {
        ok("write", "path", "log", "content", "kept");

        assertThat(failed("write", "path", "log", "content", "more", "append", true))
                .contains("no field 'append'", "nothing was done", "path, content");
        assertThat(failed("write", "path", "log", "content", "new", "overwrite", false))
                .contains("no field 'overwrite'");
        assertThat(failed("write", "path", "log", "text", "first", "insert_line", 0))
                .contains("no field 'insert_line'");
        assertThat(failed("write", "path", "log", "file", "other", "content", ""))
                .contains("Two fields stand for 'path'");
        assertThat(failed("write", "path", "log")).contains("'content' is missing");
        assertThat(failed("write", "path", "log", "content", Map.of("a", 1))).contains("must be a string");
        assertThat(failed("write", "path", "log", "content", "\ud83c")).contains("not valid Unicode");
        assertThat(failed("bash", "command", "rm log", "conversation", "D2")).contains("no field 'conversation'");
        assertThat(failed("bash", "command", List.of("rm log", "ls"))).contains("must be a string");
        assertThat(Files.readString(workspace.resolve("log"))).isEqualTo("kept");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"command\": \"echo " + SECRET, "[1]", "echo " + SECRET, "{} {}"})
    void textThatIsNoWholeObjectIsRefusedUnquoted(String json) {
        ToolResult result = AgentTools.of(sandbox).call("bash", json);

        assertThat(result.isError()).isTrue();
        assertThat(result.text()).contains("not one whole JSON object").doesNotContain("echo");
    }

    @Test
    void wrongArgumentsAreToolErrorsThatNameTheFix() {
        assertThat(failed("shell", "command", "true")).contains("no tool 'shell'", "bash, read, write");
        assertThat(AgentTools.of(sandbox).call("bash", "").text()).contains("'command' is missing");
        assertThat(failed("bash", "command", "true", "timeout", "soon")).contains("number of seconds");
        assertThat(failed("job", "action", "tail")).contains("list, status, output, kill");
        assertThat(ok("job", "action", " List", "id", "")).contains("no jobs");
        assertThat(failed("sandbox", "action", "status", "memory", "1g")).contains("use the action set");
        assertThat(ok("sandbox", "action", "status", "cpus", 0, "memory", ""))
                .contains("Mode: host", "none can be set");
    }
}
