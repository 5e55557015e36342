package dev.mikan.internal.guest.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.JobOutput;
import dev.mikan.Jobs;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.OptionalInt;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What jobs.sh does alike in every mode, tried on the host. The contract suite has the rest. */
class GuestJobsTest {
    private Sandboxes sandboxes;
    private Jobs jobs;

    @BeforeEach
    void open(@TempDir Path directory) {
        sandboxes = Sandboxes.builder()
                .workspace(directory.resolve("workspace"))
                .stateDirectory(directory.resolve("state"))
                .open();
        jobs = sandboxes.conversation("D1").jobs();
    }

    @AfterEach
    void close() {
        jobs.list().stream().filter(job -> job.state() == Job.State.RUNNING).forEach(job -> jobs.kill(job.id()));
        sandboxes.close();
    }

    @Test
    void theHundredJobsThatEndedLastAreKeptAndSoIsAnOlderOneThatRuns() {
        jobs.start("server", Command.of("sleep 300"));
        jobs.start("slow", Command.of("sleep 300"));
        finish("first", "true");
        finish("second", "true");
        for (int i = 0; i < 98; i++) {
            finish("later-" + i, "true");
        }
        jobs.kill("slow");
        jobs.start("last", Command.of("sleep 300"));
        assertThat(jobs.list())
                .extracting(Job::id)
                .hasSize(102)
                .startsWith("server", "slow", "second")
                .doesNotContain("first");
    }

    @Test
    void allOutputIsThereOnceAJobHasExited() {
        assertThat(finish("big", "head -c 3000000 /dev/zero").outputBytes()).isEqualTo(3_000_000);
    }

    @Test
    void whatAJobSaysWhileItIsKilledIsKept() {
        jobs.start("polite", Command.of("trap 'sleep 0.2; echo bye; exit' TERM; sleep 300 & echo up; wait"));
        await(() -> jobs.get("polite").outputBytes() > 0);
        assertThat(jobs.kill("polite").state()).isEqualTo(Job.State.KILLED);
        var output = new ByteArrayOutputStream();
        jobs.output("polite", 0, output);
        assertThat(output.toString(UTF_8)).isEqualTo("up\nbye\n");
    }

    @Test
    void aJobThatSignalsItsOwnGroupStillGetsItsStatus() {
        assertThat(finish("tidy", "trap 'exit 5' TERM; kill 0; sleep 300").exitCode())
                .hasValue(5);
    }

    @Test
    void aJobWithOneUncappedLogAsEarlierVersionsKeptIsReadAtAnyOffset() throws IOException {
        finish("new", "true");
        Path old = Files.createDirectory(directoryOf("new").resolveSibling("old"));
        Files.writeString(old.resolve("about"), "4194305 0123456789abcdef 1700000000000 make all\n");
        Files.writeString(old.resolve("status"), "2\n");
        long size = 5L << 30;
        try (var log = new RandomAccessFile(old.resolve("output").toFile(), "rw")) {
            log.writeBytes("first");
            log.seek(size - 4);
            log.writeBytes("last");
        }
        var ends = new ByteArrayOutputStream();

        assertThat(jobs.get("old"))
                .isEqualTo(new Job(
                        "old",
                        "make all",
                        Job.State.EXITED,
                        OptionalInt.of(2),
                        Instant.ofEpochSecond(1_700_000_000),
                        size));
        assertThat(jobs.output("old", 0, 5, ends)).isEqualTo(5);
        assertThat(jobs.output("old", size - 4, ends)).isEqualTo(size);
        assertThat(jobs.output("old", size + 9, ends)).isEqualTo(size + 9);
        assertThat(ends.toString(UTF_8)).isEqualTo("firstlast");
    }

    @Test
    void outputThatFillsSeveralPartsReadsBackExactly(@TempDir Path directory) throws IOException {
        PrivateFiles.write(
                sandboxes.stateDirectory().resolve("settings.json"),
                "{\"sandbox\": {\"jobOutput\": \"16m\"}}".getBytes(UTF_8));
        var written = new byte[14 << 20];
        new Random(1).nextBytes(written);
        finish(
                "parts",
                "cat "
                        + Command.quote(
                                Files.write(directory.resolve("bytes"), written).toString()));
        var whole = new ByteArrayOutputStream();
        var stretch = new ByteArrayOutputStream();

        assertThat(jobs.output("parts", 0, whole)).isEqualTo(written.length);
        JobOutput read = jobs.read("parts", 70_001, written.length - 3, stretch);

        assertThat(directoryOf("parts")).isDirectoryContaining("glob:**/output.*");
        assertThat(read.gapEnd()).isEqualTo(read.gapStart());
        assertThat(Arrays.mismatch(whole.toByteArray(), written)).isEqualTo(-1);
        assertThat(Arrays.mismatch(stretch.toByteArray(), Arrays.copyOfRange(written, 70_001, written.length - 3)))
                .isEqualTo(-1);
    }

    @Test
    void aJobWhoseLogIsDeletedStillRunsToItsEnd(@TempDir Path directory) throws IOException {
        PrivateFiles.write(
                sandboxes.stateDirectory().resolve("settings.json"),
                "{\"sandbox\": {\"jobOutput\": \"16m\"}}".getBytes(UTF_8));
        jobs.start(
                "tidied",
                Command.of("echo up; until [ -e go ]; do sleep 0.02; done; head -c 20000000 /dev/zero")
                        .withCwd(directory.toString()));
        jobs.await("tidied", 0, Duration.ofMinutes(1));

        Files.delete(directoryOf("tidied").resolve("output"));
        Files.createFile(directory.resolve("go"));

        assertThat(jobs.await("tidied", 1L << 40, Duration.ofMinutes(1)).exitCode())
                .hasValue(0);
    }

    @Test
    void anInterruptEndsAWaitAndNotTheJob() throws Exception {
        jobs.start("quiet", Command.of("sleep 300"));
        var waiting = new FutureTask<>(
                () -> jobs.await("quiet", 0, Duration.ofHours(1)).state() + " " + Thread.interrupted());
        Thread thread = Thread.ofPlatform().start(waiting);
        await(() -> thread.getState() == Thread.State.TIMED_WAITING
                && Stream.of(thread.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().equals("sleep")));

        thread.interrupt();

        assertThat(waiting.get()).isEqualTo("RUNNING true");
        assertThat(jobs.get("quiet").state()).isEqualTo(Job.State.RUNNING);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0 100 0 0 /d\0",
                "10 100 0 0 /d\0more than ten bytes",
                "10 12 0 0 /d\0abc",
                "10 -1 0 0 /d\0",
                "endless"
            })
    void aGuestThatSendsOtherBytesThanWereAskedForIsRefused(String answer) {
        var passed = new ByteArrayOutputStream();
        var reader = new PartReader("job", 10, 20, passed, start -> true);

        assertThatThrownBy(() -> reader.write(
                        answer.repeat(answer.contains("\0") ? 1 : 1000).getBytes(UTF_8)))
                .hasMessageContaining("were changed in the sandbox");
        assertThat(passed.size()).isZero();
    }

    private Path directoryOf(String id) {
        String files = jobs.read(id, 0, 0, OutputStream.nullOutputStream()).files();
        return Path.of(sandboxes
                        .conversation("D1")
                        .run("set -- " + files + "; printf %s \"$1\"")
                        .stdout())
                .resolveSibling("");
    }

    private Job finish(String id, String script) {
        jobs.start(id, Command.of(script));
        await(() -> jobs.get(id).state() != Job.State.RUNNING);
        return jobs.get(id);
    }

    private static void await(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(5))
                .until(condition);
    }
}
