package dev.mikan.internal.guest.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.Sandboxes;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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
