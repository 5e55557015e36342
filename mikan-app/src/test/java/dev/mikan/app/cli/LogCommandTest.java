package dev.mikan.app.cli;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class LogCommandTest extends WithMikan {
    private Path append(String name, String text) throws IOException {
        Path file =
                Files.createDirectories(mikan.stateDirectory().resolve("audit")).resolve(name);
        return Files.writeString(file, text, CREATE, APPEND);
    }

    private static String line(int day, String conversation, String rest) {
        return ("{'time':'2020-03-0" + day + "T12:00:00.000Z','via':'serve','conversation':'" + conversation + "',"
                        + rest + "}\n")
                .replace('\'', '"');
    }

    private static String ran(int day, String conversation, int code, String command) {
        return line(
                day,
                conversation,
                "'event':'command','command':'" + command + "','outcome':'exited','exitCode':" + code
                        + ",'durationMs':1500");
    }

    @Test
    void linesOfAllFilesAreChosenAndShownAsText() throws IOException {
        mikan.env("TZ", "Asia/Tokyo");
        append("audit.1.jsonl", ran(1, "a", 1, "old") + "{\"time\":\"cut\n[]\n");
        append(
                "audit.jsonl",
                ran(2, "a", 0, "fine")
                        + ran(3, "b", 2, "two\\nlines \\u001b[2J")
                        + line(
                                4,
                                "b",
                                "'event':'job_end','job':'j','command':'serve','state':'lost','reason':'its sandbox was stopped'")
                        + line(
                                5,
                                "a",
                                "'event':'egress','host':'example.com','port':443,'verdict':'not_allowed','count':1"));

        Program failed = mikan.run("log", "--failed");
        assertThat(failed.stdout()).isEqualTo("""
                2020-03-01 21:00:00  a  command exited with 1 after 1.5 s: old
                2020-03-03 21:00:00  b  command exited with 2 after 1.5 s: two lines  [2J
                2020-03-04 21:00:00  b  job j lost, because its sandbox was stopped: serve
                2020-03-05 21:00:00  a  egress host=example.com port=443 verdict=not_allowed count=1
                """);
        assertThat(failed.stderr()).contains("Damaged lines were left out: 2");
        assertThat(mikan.run("log", "--conversation=a", "--since=2020-03-02 20:00", "--json")
                        .stdout())
                .startsWith(ran(2, "a", 0, "fine"))
                .hasLineCount(2);
        Program wrong = mikan.run("log", "--since=lately");
        assertThat(wrong.exitCode()).isEqualTo(2);
        assertThat(wrong.stderr()).contains("'lately' is not a time");
    }

    @Test
    void followingMissesNoLineOverARotationAndWaitsForTheEndOfOne() throws IOException {
        Path log = append("audit.jsonl", ran(1, "a", 0, "first"));
        try (MikanProcess.Running following = mikan.start("log", "--follow")) {
            following.awaitOutput("first");
            String third = ran(1, "a", 0, "third");
            append("audit.jsonl", ran(1, "a", 0, "second") + third.substring(0, 30));
            following.awaitOutput("second");
            append("audit.jsonl", third.substring(30));
            Files.move(log, log.resolveSibling("audit.1.jsonl"));
            append("audit.jsonl", ran(1, "a", 0, "fourth"));
            following.awaitOutput("fourth");
            assertThat(following.stdout())
                    .containsSubsequence("first", "second", "third", "fourth")
                    .hasLineCount(4);
        }
    }
}
