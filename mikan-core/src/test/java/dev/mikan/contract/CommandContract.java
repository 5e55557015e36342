package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.EnvName;
import dev.mikan.Execution;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.OutputListener;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** What commands do in every mode. */
public abstract class CommandContract extends ContractBase {
    @Case
    void aCommandReturnsWhenItsShellExitsAndItsBackgroundChildLivesOn() {
        Sandbox sandbox = sandbox();
        String pids = unique();
        assertThat(output(sandbox, "sleep 300 & echo $! > " + pids + "; echo started"))
                .isEqualTo("started\n");
        assertThat(living(sandbox, pids)).hasSize(1);
        output(sandbox, "kill $(cat " + pids + ")");
    }

    @Case
    void aBackgroundChildsOutputNeverReachesALaterCommandAndDoesNotKillIt() {
        Sandbox sandbox = sandbox();
        String done = unique();
        output(
                sandbox,
                "(sleep 1; echo late; echo late >&2; sleep 3; echo later; sleep 0.2; echo last; echo y > " + done
                        + ") &");
        assertThat(output(sandbox, "sleep 2; echo mine")).isEqualTo("mine\n");
        awaitFile(sandbox, done);
    }

    @Case
    void withNoStdinACommandReadsNothing() {
        assertThat(output(sandbox(), "cat; [ -p /dev/stdin ] || echo done")).isEqualTo("done\n");
    }

    @Case
    void stdinArrivesWholeAndInputThatIsNotReadHarmsNothing() {
        Sandbox sandbox = sandbox();
        byte[] input =
                "echo leaked\nstop\n".repeat(1 << 20).substring(0, 10 << 20).getBytes(UTF_8);
        assertThat(output(sandbox, Command.of("wc -c").withStdin(input)).strip())
                .isEqualTo("10485760");
        assertThat(output(sandbox, Command.of("true").withStdin(input))).isEmpty();
        assertThat(output(sandbox, Command.of("read -r line; echo $line").withStdin(input)))
                .isEqualTo("echo leaked\n");
        assertThat(output(sandbox, Command.of("wc -c").withStdin(new byte[0])).strip())
                .isEqualTo("0");
        assertThat(output(sandbox, "echo next")).isEqualTo("next\n");
    }

    @Case
    void bothStreamsArriveWholeAndApart() {
        Result result = sandbox().run("yes o | head -c 200000; yes e | head -c 200000 >&2");
        assertThat(result.stdout()).isEqualTo("o\n".repeat(100_000));
        assertThat(result.stderr()).isEqualTo("e\n".repeat(100_000));
        assertThat(result.truncated()).isFalse();
    }

    @Case
    void eachCommandHasAFreshShell() {
        Sandbox sandbox = sandbox();
        assertThat(sandbox.run("exit 3").exitCode()).hasValue(3);
        assertThat(sandbox.run("set -e; false; echo on").exitCode()).hasValue(1);
        assertThat(sandbox.run("echo 'unclosed").exitCode()).hasValue(2);
        assertThat(sandbox.run("no-such-program").exitCode()).hasValue(127);
        output(sandbox, "cd /; export LEFT=over; umask 777; echo() { :; }; exec >/dev/null");
        assertThat(output(sandbox, "echo ok $LEFT $#; pwd")).isEqualTo("ok 0\n" + sandbox.workingDirectory() + "\n");
        assertThat(output(sandbox, "")).isEmpty();
    }

    @Case
    void aTimeoutEndsTheCommandInsideTheSandbox() {
        Sandbox sandbox = sandbox();
        String late = unique();
        String pids = unique();
        output(sandbox, "touch " + pids);
        Result result = sandbox.run(
                Command.of("echo $$ > " + pids + "; sleep 300; touch " + late).withTimeout(Duration.ofSeconds(1)));
        assertThat(result.outcome()).isEqualTo(new Outcome.TimedOut());
        assertThat(result.duration()).isGreaterThanOrEqualTo(Duration.ofSeconds(1));
        eventually(() -> living(sandbox, pids).isEmpty());
        assertThat(sandbox.run("test -e " + late).exitCode()).hasValue(1);
    }

    @Case
    void stoppingEndsTheWholeTreeAndKeepsTheOutputSoFar() {
        Sandbox sandbox = sandbox();
        String pids = unique();
        String sleeper = "sh -c 'echo $$ >> " + pids + "; exec sleep 301'";
        Command command = Command.of(
                "trap '' TERM; echo so far; (setsid " + sleeper + " >/dev/null 2>&1 &); " + sleeper + " | " + sleeper);
        var seen = new ByteArrayOutputStream();
        Execution execution = start(sandbox, command, OutputListener.to(seen, OutputStream.nullOutputStream()));
        eventually(() -> sandbox.run("cat " + pids).stdout().lines().count() == 3);
        assertStops(execution);
        assertThat(living(sandbox, pids)).isEmpty();
        assertThat(seen.toString(UTF_8)).isEqualTo("so far\n");
    }

    @Case
    void aStoppedCommandGetsTimeToCleanUp() {
        Sandbox sandbox = sandbox();
        String ready = unique();
        Command command = Command.of(
                "trap 'echo tidy >> " + ready + "; exit' TERM; echo y > " + ready + "; while :; do sleep 0.1; done");
        Execution execution = start(sandbox, command, (stream, bytes) -> {});
        awaitFile(sandbox, ready);
        assertStops(execution);
        assertThat(output(sandbox, "cat " + ready)).isEqualTo("y\ntidy\n");
    }

    @Case
    void outputIsExactlyTheBytesWritten() {
        Sandbox sandbox = sandbox();
        assertThat(output(sandbox, "printf hello")).isEqualTo("hello");
        var all = new byte[256];
        var escapes = new StringBuilder();
        for (int value = 0; value < 256; value++) {
            all[value] = (byte) value;
            escapes.append("\\%03o".formatted(value));
        }
        Result result = sandbox.run("printf '" + escapes + "'; printf '" + escapes + "' >&2");
        assertThat(result.stdoutBytes()).isEqualTo(all);
        assertThat(result.stderrBytes()).isEqualTo(all);
        assertThat(sandbox.run(Command.of("cat").withStdin(all)).stdoutBytes()).isEqualTo(all);
    }

    @Case
    void aCharacterSplitAcrossWritesIsOneCharacter() {
        assertThat(output(sandbox(), "printf '\\342'; sleep 0.2; printf '\\202\\254'"))
                .isEqualTo("€");
    }

    @Case
    void variablesAndArgumentsArriveByteForByte() {
        Sandbox sandbox = sandbox();
        String value = " a 'b' \"c\" $HOME `id` \\n \\\n\n蜜柑 \u0081\u0088 !*\r\n";
        assertThat(output(sandbox, Command.of("sh -c 'printf %s \"$V\"'").withEnv("V", value)))
                .isEqualTo(value);
        String longest = "x".repeat(EnvName.MAX_VALUE_BYTES);
        assertThat(output(sandbox, Command.of("sh -c 'printf %s \"$V\"'").withEnv("V", longest)))
                .isEqualTo(longest);
        assertThat(output(sandbox, Command.ofArguments(List.of("printf", "[%s]", value, "", "-x"))))
                .isEqualTo("[" + value + "][][-x]");
    }

    @Case
    void aCommandLongerThanAnArgumentRuns() {
        Sandbox sandbox = sandbox();
        assertThat(output(sandbox, "v=" + "x".repeat(500_000) + "; echo ${#v}")).isEqualTo("500000\n");
        String quotes = "echo full #" + "'".repeat(Command.MAX_BYTES - 11);
        assertThat(output(sandbox, Command.of(quotes).withStdin(new byte[] {1})))
                .isEqualTo("full\n");
    }

    @Case
    void deathBySignalIs128PlusItsNumber() {
        Sandbox sandbox = sandbox();
        Result killed = sandbox.run("kill -9 $$");
        assertThat(killed.outcome()).isEqualTo(new Outcome.Exited(137));
        assertThat(killed.stderr()).isEmpty();
        assertThat(sandbox.run("kill 0; sleep 5").exitCode()).hasValue(143);
        assertThat(output(sandbox, "echo on")).isEqualTo("on\n");
    }

    @Case
    void aSlowReaderHoldsBackItsOwnCommandAndNoOther() {
        Sandbox sandbox = sandbox();
        if (!can(Capability.STREAMING)) {
            Result result = sandbox.run(
                    Command.of("while :; do echo y; sleep 0.01; done").withTimeout(Duration.ofSeconds(2)));
            assertThat(result.outcome()).isEqualTo(new Outcome.TimedOut());
            return;
        }
        String progress = unique();
        var received = new AtomicLong();
        String flood = "while yes | head -c 1048576; do echo >> " + progress + "; done";
        Execution execution = start(sandbox, Command.of(flood), (stream, bytes) -> {
            received.addAndGet(bytes.length);
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        });
        eventually(() -> received.get() > 0);
        int writtenMiB = Integer.parseInt(output(sandbox, "sleep 5; touch " + progress + "; wc -l < " + progress)
                .strip());
        assertThat(writtenMiB - (received.get() >> 20)).as("MiB in buffers").isLessThan(64);
        assertStops(execution);
    }

    @Test
    @ResourceLock(Case.SANDBOX)
    void aCommandWhoseSandboxDiesIsLostAndIsNotRunAgain() throws Exception {
        Sandbox sandbox = sandbox();
        String runs = unique();
        Execution execution = sandbox.start(Command.of("echo run >> " + runs + "; sleep 300"), (stream, bytes) -> {});
        awaitFile(sandbox, runs);
        killSandbox(sandbox);
        assertThat(execution.await(TIMEOUT).orElseThrow().outcome()).isInstanceOf(Outcome.Lost.class);
        assertThat(output(sandbox, "echo next; touch " + runs + "; cat " + runs))
                .isEqualTo(keepsFilesWhenKilled() ? "next\nrun\n" : "next\n");
    }

    @Case
    void aCommandDoesNotWaitForInputThatStaysOpen() throws IOException {
        Sandbox sandbox = sandbox();
        try (var writer = new PipedOutputStream();
                var open = new PipedInputStream(writer)) {
            Command command = Command.of("echo hi");
            // Without streaming, the input travels whole with the request, so it has to end.
            assertThat(output(sandbox, can(Capability.STREAMING) ? command.withStdin(open) : command))
                    .isEqualTo("hi\n");
        }
    }

    @Case
    void aMissingWorkingDirectoryIsAnErrorAndNothingRuns() {
        Sandbox sandbox = sandbox();
        String name = unique();
        Command command = Command.of("touch " + sandbox.workingDirectory() + "/" + name);
        assertRefused(Kind.NOT_FOUND, "/no/such place", () -> sandbox.run(command.withCwd("/no/such place")));
        assertThat(output(sandbox, "mkdir " + name + " && mkdir '" + name + "/a b'"))
                .isEmpty();
        assertThat(output(sandbox, Command.of("pwd").withCwd(name + "/a b"))).endsWith("/" + name + "/a b\n");
    }

    @Case
    void moreCommandsThanRunAtOnceWaitTheirTurnAndKeepTheirOwnOutput() throws Exception {
        Sandbox sandbox = sandbox();
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            var results = IntStream.range(0, 40)
                    .mapToObj(n -> threads.submit(() -> output(sandbox, "echo " + n)))
                    .toList();
            for (int n = 0; n < results.size(); n++) {
                assertThat(results.get(n).get()).isEqualTo(n + "\n");
            }
        }
    }

    /** Where a command cannot be cancelled, its timeout stops it instead. */
    private Execution start(Sandbox sandbox, Command command, OutputListener listener) {
        return sandbox.start(can(Capability.CANCEL) ? command : command.withTimeout(Duration.ofSeconds(8)), listener);
    }

    private void assertStops(Execution execution) {
        if (can(Capability.CANCEL)) {
            execution.cancel();
        }
        assertThat(execution.await(TIMEOUT).orElseThrow().outcome())
                .isEqualTo(can(Capability.CANCEL) ? new Outcome.Cancelled() : new Outcome.TimedOut());
    }
}
