package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.awaitility.Awaitility;

/** What the tests on real engines ask of a sandbox. */
final class Checks {
    static final Duration PATIENCE = Duration.ofMinutes(3);

    /** Prints the CPU quota, its period and the memory limit, each as the kernel has it, or {@code max}. */
    static final String CGROUP = """
            cd /sys/fs/cgroup
            if [ -e cpu.max ]; then cat cpu.max memory.max
            else cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us memory/memory.limit_in_bytes
            fi | sed 's/^-1$/max/; s/^92233720368547.*/max/' | xargs
            """;

    static final String UNLIMITED = "max 100000 max";

    private Checks() {}

    /** The stripped stdout of a script that must succeed. */
    static String output(Sandbox sandbox, String script) {
        return output(sandbox.run(script));
    }

    static String output(Result result) {
        assertThat(result.outcome()).as(result.stderr()).isEqualTo(new Outcome.Exited(0));
        return result.stdout().strip();
    }

    /** What {@link #CGROUP} prints for these limits. */
    static String cgroup(double cpus, long mebibytes) {
        return Math.round(cpus * 100_000) + " 100000 " + (mebibytes << 20);
    }

    /** Asserts that the cgroup and the status both hold these limits. */
    static void assertLimits(Sandbox sandbox, double cpus, long mebibytes) {
        assertThat(output(sandbox, CGROUP)).isEqualTo(cgroup(cpus, mebibytes));
        assertThat(sandbox.status().limits())
                .isEqualTo(Limits.NONE.withCpus(cpus).withMemoryBytes(mebibytes << 20));
    }

    static String chat(Sandbox sandbox, String text) {
        return sandbox.chat(new ChatMessage(text, true, true)).orElseThrow();
    }

    static void assertRefused(MikanException.Kind kind, Runnable action, String... words) {
        assertThatThrownBy(action::run)
                .isInstanceOfSatisfying(
                        MikanException.class,
                        e -> assertThat(e.kind()).as(e.getMessage()).isEqualTo(kind))
                .hasMessageContainingAll(words)
                .hasMessageNotContaining("\n");
    }

    static void eventually(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .until(condition);
    }

    /** Starts a command that runs until it is cancelled, and returns once it does. */
    static Execution occupy(Sandbox sandbox) {
        var began = new AtomicBoolean();
        Execution execution = sandbox.start(Command.of("echo began; sleep 600"), (stream, bytes) -> began.set(true));
        eventually(began::get);
        return execution;
    }

    static void release(Execution execution) {
        execution.cancel();
        assertThat(execution.await().outcome()).isEqualTo(new Outcome.Cancelled());
    }

    /** Does some work for each item, four at a time. */
    static <T> void inParallel(List<T> items, Consumer<T> work) {
        try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
            items.stream()
                    .map(item -> CompletableFuture.runAsync(() -> work.accept(item), threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }
}
