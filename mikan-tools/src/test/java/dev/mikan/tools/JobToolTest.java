package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.JobOutput;
import dev.mikan.Jobs;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The tool {@code job}, and {@code bash} with {@code background}. */
class JobToolTest extends ToolsFixture {
    private static final Pattern READ_ON =
            Pattern.compile("(?s)(.*)\\[The middle is left out[^\\n]*pass offset (\\d+)\\..*");

    @BeforeAll
    void capOutput() {
        PrivateFiles.write(state.resolve("settings.json"), "{\"sandbox\": {\"jobOutput\": \"16m\"}}".getBytes(UTF_8));
    }

    @AfterEach
    void killJobs() {
        sandbox.jobs().list().forEach(job -> sandbox.jobs().kill(job.id()));
    }

    @Test
    void aJobRunsInBashInItsDirectoryAndATimeoutDoesNotApply() throws IOException {
        Files.createDirectory(workspace.resolve("inner"));

        String started = ok(
                "bash",
                "command",
                "sleep 0.3; echo ${PWD##*/}/{a,b}; exit 4",
                "cwd",
                "inner",
                "background",
                "true",
                "timeout",
                0.01);

        assertThat(started).contains("The timeout does not apply");
        String id = idIn(started);
        assertThat(ok("job", "action", "status", "id", id, "wait", 50)).contains("exited with code 4");
        assertThat(ok("job", "id", id, "offset", 0, "wait", ""))
                .isEqualTo("inner/a inner/b\n[Job " + id + " exited with code 4.]");
    }

    @Test
    void eachLineOfAPythonJobShowsWhileItRuns() throws IOException {
        Files.writeString(workspace.resolve("slow.py"), """
                import os, time
                for step in ("one", "two"):
                    print(step)
                    while not os.path.exists(step):
                        time.sleep(0.02)
                """);
        String id = start("python3 slow.py");

        assertThat(follow(id, 0, 4)).startsWith("one\n[").contains("is running", "pass offset 4.");
        assertThat(output(id, 4, 0.1)).startsWith("[No new output.").contains("is running");
        Files.createFile(workspace.resolve("one"));
        assertThat(follow(id, 4, 8)).startsWith("two\n[").contains("pass offset 8.");
        Files.createFile(workspace.resolve("two"));
        assertThat(output(id, 8, 50)).isEqualTo("[No new output. Job " + id + " exited with code 0.]");
    }

    @Test
    void aWaitLastsUntilThereIsOutputButEndsBeforeTheClientGivesUp() {
        String id = start("sleep 0.5; echo late; sleep 300");

        assertThat(output(id, 0, 50)).startsWith("late\n");
        Map<String, Object> endless = Map.of("action", "output", "id", id, "offset", 5, "wait", 1e9);
        assertThat(AgentTools.of(sandbox)
                        .call("job", endless, line -> {}, Duration.ofMillis(100))
                        .text())
                .contains("No new output", "is running");
    }

    @Test
    void aSecretThatTwoReadsOfAJobWouldSplitIsStillMasked() throws IOException {
        String id = start("printf 'key hunter2-'; until [ -e go ]; do sleep 0.02; done; echo secret-value");

        assertThat(follow(id, 0, 12)).startsWith("key \n").contains("is running", "pass offset 12.");
        Files.createFile(workspace.resolve("go"));
        ok("job", "action", "status", "id", id, "wait", 50);
        for (int offset = 4; offset < 24; offset++) {
            assertThat(output(id, offset, 0)).startsWith(mask(SECRET) + "\n[Job");
        }
    }

    @Test
    void ofAJobsRedrawsTheLastFrameIsLeft() {
        String id = finish("for i in {1..9000}; do printf '\\r\\e[32m%s of 9000\\e[0m' $i; done");

        assertThat(output(id, 0, 0)).isEqualTo("9000 of 9000\n[Job " + id + " exited with code 0.]");
    }

    @Test
    void longOutputIsPagedByTheOffsetsThatTheRepliesGive() {
        String id = finish("printf '\\e[1m%s\\e[m\\n' {1..5000}");
        var read = new StringBuilder();

        String reply = output(id, 0, 0);
        for (Matcher cut = READ_ON.matcher(reply); cut.matches(); cut = READ_ON.matcher(reply)) {
            assertThat(reply).contains("\n5000\n[Job");
            read.append(cut.group(1));
            reply = output(id, Long.parseLong(cut.group(2)), 0);
        }

        assertThat(read + reply)
                .isEqualTo(
                        IntStream.rangeClosed(1, 5000).mapToObj(i -> i + "\n").collect(Collectors.joining()) + "[Job "
                                + id + " exited with code 0.]");
    }

    @Test
    void aHugeLogIsCappedAndOnlyItsEndsAreFetched() throws IOException {
        String id = finish("echo first; yes 123456789 | head -c 200000000; echo last");
        var fetched = new AtomicLong();
        var counting = (Jobs) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Jobs.class}, (self, method, values) -> {
                    var read = (JobOutput) method.invoke(sandbox.jobs(), values);
                    fetched.addAndGet(read.next() - read.start());
                    return read;
                });

        String excerpt =
                new JobExcerpt(counting, sandbox.jobs().get(id), sandbox.vault().mask()).from(0);

        assertThat(fetched.get()).isLessThan(200_000);
        assertThat(output(id, 0, 0))
                .startsWith(excerpt)
                .startsWith("first\n")
                .contains("200000011 bytes", "sandbox.jobOutput", "\nlast\n[Job")
                .doesNotContain("mikan-output");
        String files = excerpt.replaceFirst("(?s).*Or grep (.*) with bash.*", "$1");
        assertThat(Long.parseLong(
                        ok("bash", "command", "cat " + files + " | wc -c").strip()))
                .isLessThanOrEqualTo(16 << 20);

        JobOutput kept = sandbox.jobs().read(id, 0, 0, OutputStream.nullOutputStream());
        for (long offset : new long[] {kept.gapStart(), kept.gapStart() + 100, 100_000_000, kept.gapEnd()}) {
            assertThat(output(id, offset, 0))
                    .startsWith("[The output from offset " + kept.gapStart())
                    .contains("\nlast\n[Job");
        }
        assertThat(output(id, kept.gapStart() - 100, 0))
                .contains("pass offset " + kept.gapStart() + ".", "was dropped", "\nlast\n[Job");
    }

    @Test
    void outputThatCleaningMakesLongerStillFitsAReply() {
        String id = finish("head -c 70000 /dev/zero | tr '\\0' '\\r'; printf '\\e[200C\\n%.0s' {1..100000}; echo last");

        assertThat(output(id, 0, 0)).hasSizeLessThan(50_000).contains("The middle is left out", " \nlast\n[Job");
    }

    @Test
    void aJobTakesASignal() {
        String id = start("trap 'exit 7' INT; echo ready; while :; do sleep 0.1; done");
        assertThat(ok("job", "action", "output", "id", id, "wait", 60)).startsWith("ready\n");

        assertThat(failed("job", "action", "signal", "id", id, "signal", "pause"))
                .contains("INT");
        ok("job", "action", "signal", "id", id, "signal", "sigint");
        assertThat(ok("job", "action", "status", "id", id, "wait", 60)).contains("exited with code 7");
    }

    @Test
    void aNearMissGetsTheWayForward() {
        String id = finish("echo hi");
        finish("true");

        assertThat(failed("job", "action", "output", "id", "%1")).contains("There is no job '%1'", id);
        assertThat(failed("job", "action", "kill")).contains("'id' is missing", id);
        assertThat(failed("job", "action", "logs", "job_id", id, "offset", "99"))
                .contains("only 3 bytes", "leave it out");
        assertThat(ok("job", "action", "logs", "job_id", " " + id, "description", "Looks"))
                .startsWith("hi\n");
    }

    private String start(String command) {
        return idIn(ok("bash", "command", command, "background", true));
    }

    private static String idIn(String started) {
        return started.replaceFirst("Started job (\\S+)\\. .*", "$1");
    }

    private String finish(String command) {
        String id = start(command);
        assertThat(ok("job", "action", "status", "id", id, "wait", 120)).contains("exited with code 0");
        return id;
    }

    /** Reads once the job has written {@code size} bytes, which may take it several writes. */
    private String follow(String id, long offset, long size) {
        sandbox.jobs().await(id, size - 1, Duration.ofMinutes(1));
        return output(id, offset, 0);
    }

    private String output(String id, long offset, double wait) {
        return ok("job", "action", "output", "id", id, "offset", offset, "wait", wait);
    }
}
