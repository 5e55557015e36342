package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.Outcome;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The guest script under each shell that it meets, and under the faults that a command can cause. */
class ShellPoolTest {
    private static final List<String> TOOLS = List.of("cat", "head", "dd", "sleep", "setsid", "grep");

    /** bash 5.0 makes here-documents files, so each command has to build its relays, as where there is no /proc. */
    private static final String WITHOUT_REUSE = "bash 5.0";

    @TempDir
    Path directory;

    private final List<ShellConnector.Channel> channels = new CopyOnWriteArrayList<>();

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash", WITHOUT_REUSE})
    void anyTextSurvivesQuotingAsAVariableAndAsAWord(String shell) throws IOException {
        var random = new Random(1);
        List<String> pieces = List.of(
                "'", "\"", "\\", "$x", "`", "\n", "\r", " ", "\t", "*", "!", "}", "#", ";", "\u0001", "\u007f",
                "\u0081", "\u0088", "ÿ", "蜜", "😀", "a");
        try (ShellPool pool = pool(shell, TOOLS)) {
            for (int i = 0; i < 150; i++) {
                // One in ten is long enough to travel as a block.
                String text = random.ints(random.nextInt(i % 10 == 0 ? 4000 : 12), 0, pieces.size())
                        .mapToObj(pieces::get)
                        .collect(Collectors.joining());
                var run = new Run("printf '%s|' \"$V\" " + Command.quote(text), Map.of("V", text));
                assertThat(pool.run(run.invocation)).isEqualTo(new Outcome.Exited(0));
                assertThat(run.output()).isEqualTo(text + "|" + text + "|");
            }
        }
    }

    @Test
    void commandsThatLeaveNothingBehindShareAFewShells() throws IOException {
        try (ShellPool pool = pool("sh", TOOLS)) {
            var pids = new HashSet<String>();
            for (int i = 0; i < 100; i++) {
                var run = new Run("cat; echo $$", Map.of());
                pool.run(run.invocation);
                pids.add(run.output());
            }
            assertThat(pids).as("fresh shells").hasSize(100);
            assertThat(channels).as("open shells").hasSizeLessThan(25);
            assertThat(pool.connected()).as("no shell was lost").isTrue();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash", WITHOUT_REUSE})
    void variablesThatAShellKeepsReachOnlyTheCommandsThatHaveThem(String shell) throws IOException {
        try (ShellPool pool = pool(shell, TOOLS)) {
            for (String value : List.of(" two\n\n  'lines' \\\n", "other", "", "other")) {
                for (int i = 0; i < 12; i++) {
                    var run = new Run(
                            "printf %s \"$V$mikan_prefix$mikan_mark\"",
                            value.isEmpty() ? Map.of() : Map.of("V", value));
                    pool.run(run.invocation);
                    assertThat(run.output()).isEqualTo(value);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash", WITHOUT_REUSE})
    void aChildThatHoldsEitherPipeNeverWritesIntoALaterCommandAndLivesOn(String shell) throws IOException {
        try (ShellPool pool = pool(shell, TOOLS)) {
            String chatter = "(for n in 1 2 3 4 5 6; do sleep 0.1; echo x; echo x >&2; done; : > " + directory;
            pool.run(new Run(chatter + "/out) 2>/dev/null &", Map.of()).invocation);
            pool.run(new Run("true", Map.of()).invocation);
            pool.run(new Run(chatter + "/err) >/dev/null &", Map.of()).invocation);
            // Past the number of commands that one cat serves.
            for (int i = 0;
                    i < 400 || Files.notExists(directory.resolve("out")) || Files.notExists(directory.resolve("err"));
                    i++) {
                var run = new Run(
                        "cat; echo $?", Map.of(), Optional.of(new ByteArrayInputStream(new byte[i % 9 == 0 ? 1 : 0])));
                assertThat(pool.run(run.invocation)).isEqualTo(new Outcome.Exited(0));
                assertThat(run.output()).isEqualTo((i % 9 == 0 ? "\0" : "") + "0\n");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash"})
    void aNameThatTheShellKeepsForItselfCostsNeitherTheCommandNorTheOtherVariables(String shell) throws IOException {
        var env = new TreeMap<>(Map.of("A", "first", "OPTIND", "x", "PPID", "1", "UID", "1000", "Z", "last"));
        try (ShellPool pool = pool(shell, TOOLS)) {
            var run = new Run("sh -c 'echo $A $Z' 2>/dev/null", env);
            assertThat(pool.run(run.invocation)).isEqualTo(new Outcome.Exited(0));
            assertThat(run.output()).isEqualTo("first last\n");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash", WITHOUT_REUSE})
    void aCommandInheritsNoDescriptorButItsThreeStreams(String shell) throws IOException {
        try (ShellPool pool = pool(shell, TOOLS)) {
            for (int i = 0; i < 6; i++) {
                var run = new Run("for n in 3 4 5 6 7 8 9; do [ ! -e /dev/fd/$n ] || echo $n; done", Map.of());
                assertThat(pool.run(run.invocation)).isEqualTo(new Outcome.Exited(0));
                assertThat(run.output()).isEmpty();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash", WITHOUT_REUSE})
    void closingThePoolLeavesNoProcessInTheGuest(String shell) throws IOException {
        assumeTrue(Files.exists(Path.of("/proc/self/environ")), "there is no /proc");
        try (ShellPool pool = pool(shell, TOOLS)) {
            for (int i = 0; i < 20; i++) {
                pool.run(
                        new Run("true", Map.of(), Optional.of(new ByteArrayInputStream(new byte[i << 13]))).invocation);
            }
            assertThat(guestProcesses()).isNotEmpty();
        }
        Awaitility.await().until(() -> guestProcesses().isEmpty());
    }

    /** The processes that have this test's PATH. */
    private List<Long> guestProcesses() {
        return ProcessHandle.allProcesses()
                .map(ProcessHandle::pid)
                .filter(pid -> {
                    try {
                        return Files.readString(Path.of("/proc/" + pid + "/environ"), ISO_8859_1)
                                .contains("PATH=" + directory);
                    } catch (IOException gone) {
                        return false;
                    }
                })
                .toList();
    }

    @Test
    void aTraceShowsOnlyTheCommand() throws IOException {
        try (ShellPool pool = pool("sh", TOOLS)) {
            var run = new Run("set -x; true", Map.of("SECRET", "hidden"));
            pool.run(run.invocation);
            assertThat(run.output()).matches("\\++ true\n");
        }
    }

    @Test
    void perlStandsInForSetsid() throws Exception {
        try (ShellPool pool = pool("bash", List.of("cat", "head", "dd", "sleep", "perl"))) {
            assertThat(pool.run(new Run("kill 0", Map.of()).invocation)).isEqualTo(new Outcome.Exited(143));
        }
    }

    @Test
    void aGuestThatLacksToolsIsToldWhich() throws IOException {
        try (ShellPool pool = pool("sh", List.of("cat", "sleep"))) {
            assertThatThrownBy(pool::warm)
                    .hasMessageContaining("lacks these tools: head dd setsid")
                    .isNotInstanceOf(NotStartedException.class);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sh", "bash", WITHOUT_REUSE})
    void aCommandThatKillsItsWatcherIsLostAndTheNextOneRuns(String shell) throws IOException {
        try (ShellPool pool = pool(shell, TOOLS)) {
            assertThat(pool.run(new Run("kill -9 $PPID", Map.of()).invocation)).isInstanceOf(Outcome.Lost.class);
            assertThat(pool.connected()).isFalse();
            assertThat(pool.run(new Run("exit 4", Map.of()).invocation)).isEqualTo(new Outcome.Exited(4));
        }
    }

    @Test
    void whenTheStreamEndsTheCommandEndsEvenIfItIsNotReadingItsInput() throws Exception {
        try (ShellPool pool = pool("sh", TOOLS)) {
            var run = new Run(
                    "sleep 300 & echo $!; wait", Map.of(), Optional.of(new ByteArrayInputStream(new byte[8 << 20])));
            var outcome = CompletableFuture.supplyAsync(() -> pool.run(run.invocation), Thread::startVirtualThread);
            Awaitility.await().until(() -> run.output().endsWith("\n"));
            ProcessHandle sleeper =
                    ProcessHandle.of(Long.parseLong(run.output().strip())).orElseThrow();
            channels.forEach(ShellConnector.Channel::close);
            Awaitility.await().until(() -> sleeper.info().command().isEmpty());
            assertThat(outcome.get()).isNotEqualTo(new Outcome.Exited(0));
        }
    }

    @Test
    void anErrorFromStdinEndsTheCommandWithTheCause() throws IOException {
        var error = new NoClassDefFoundError("Gone");
        InputStream broken = new InputStream() {
            @Override
            public int read() {
                throw error;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) {
                throw error;
            }
        };
        try (ShellPool pool = pool("sh", TOOLS)) {
            var run = new Run("cat; echo whole", Map.of(), Optional.of(broken));
            assertThatThrownBy(() -> runOrGiveUp(pool, run.invocation))
                    .cause()
                    .hasMessageContaining("The input broke off (java.lang.NoClassDefFoundError: Gone)")
                    .hasRootCause(error);
            assertThat(run.output()).isEmpty();
        }
    }

    @Test
    void anErrorWhileOpeningAShellFailsTheCommandWithTheCause() {
        var error = new NoClassDefFoundError("Gone");
        try (var pool = new ShellPool(receiver -> {
            throw error;
        })) {
            assertThatThrownBy(() -> runOrGiveUp(pool, new Run("true", Map.of()).invocation))
                    .cause()
                    .hasMessageContaining("NoClassDefFoundError: Gone")
                    .hasRootCause(error);
        }
    }

    @Test
    void anErrorWhileReceivingOutputLosesTheCommandWithTheCause() throws Exception {
        Invocation.Sink broken = (stream, bytes, offset, length) -> {
            throw new OutOfMemoryError("Full");
        };
        try (ShellPool pool = pool("sh", TOOLS)) {
            var invocation = new Invocation(
                    "echo out; sleep 300", "/", Map.of(), Optional.empty(), Optional.empty(), broken, new StopSignal());
            assertThat(runOrGiveUp(pool, invocation))
                    .isInstanceOfSatisfying(
                            Outcome.Lost.class,
                            lost -> assertThat(lost.reason()).contains("OutOfMemoryError: Full"));
        }
        Awaitility.await().until(() -> guestProcesses().isEmpty());
    }

    @Test
    void anErrorWhileSendingInputLosesTheCommandWithTheCause() throws Exception {
        try (var pool = new ShellPool(receiver -> {
            ShellConnector.Channel real = ProcessChannel.start(new ProcessBuilder("sh"), receiver);
            return new ShellConnector.Channel() {
                @Override
                public void write(byte[] bytes, int offset, int length) throws IOException {
                    if (bytes[offset] == 0) {
                        throw new OutOfMemoryError("Full");
                    }
                    real.write(bytes, offset, length);
                }

                @Override
                public void close() {
                    real.close();
                }
            };
        })) {
            var run = new Run("cat", Map.of(), Optional.of(new ByteArrayInputStream(new byte[1])));
            assertThat(runOrGiveUp(pool, run.invocation))
                    .isInstanceOfSatisfying(
                            Outcome.Lost.class,
                            lost -> assertThat(lost.reason()).contains("OutOfMemoryError: Full"));
        }
    }

    @Test
    void aSilentCommandLastsWhileItsPingsAreAnsweredAndIsLostOnceTheConnectionIsDead() throws Exception {
        var dead = new AtomicBoolean();
        try (var pool = new ShellPool(new ShellConnector() {
            @Override
            public Channel open(Receiver receiver) throws IOException {
                Channel real = ProcessChannel.start(new ProcessBuilder("sh"), receiver);
                return new Channel() {
                    @Override
                    public void write(byte[] bytes, int offset, int length) throws IOException {
                        if (!dead.get()) {
                            real.write(bytes, offset, length);
                        }
                    }

                    @Override
                    public void close() {
                        real.close();
                    }
                };
            }

            @Override
            public Optional<Resumer> resumer() {
                return Optional.of(session -> {});
            }

            @Override
            public Optional<Duration> silenceLimit() {
                return Optional.of(Duration.ofSeconds(3));
            }
        })) {
            assertThat(runOrGiveUp(pool, new Run("sleep 5", Map.of()).invocation))
                    .isEqualTo(new Outcome.Exited(0));
            var invocation = new Invocation(
                    "echo begun; sleep 300",
                    "/",
                    Map.of(),
                    Optional.empty(),
                    Optional.empty(),
                    (stream, bytes, offset, length) -> dead.set(true),
                    new StopSignal());
            assertThat(runOrGiveUp(pool, invocation))
                    .isInstanceOfSatisfying(
                            Outcome.Lost.class,
                            lost -> assertThat(lost.reason()).contains("no answer for 3 s"));
        }
    }

    /** A run ignores interrupts, so a test's own time limit could not end one that hangs. */
    private static Outcome runOrGiveUp(ShellPool pool, Invocation invocation) throws Exception {
        return CompletableFuture.supplyAsync(() -> pool.run(invocation), Thread::startVirtualThread)
                .get(20, TimeUnit.SECONDS);
    }

    /** JUnit would warn of each link that it has to delete. */
    @AfterEach
    void deleteLinks() {
        PrivateFiles.entries(directory).forEach(PrivateFiles::delete);
    }

    /** Shells that find only this {@code sh} and these tools. */
    private ShellPool pool(String shell, List<String> tools) throws IOException {
        Path sh = Files.createSymbolicLink(directory.resolve("sh"), find(shell.equals(WITHOUT_REUSE) ? "bash" : shell));
        for (String tool : tools) {
            Files.createSymbolicLink(directory.resolve(tool), find(tool));
        }
        return new ShellPool(receiver -> {
            var builder = new ProcessBuilder(sh.toString());
            builder.environment().putAll(shell.equals(WITHOUT_REUSE) ? Map.of("BASH_COMPAT", "50") : Map.of());
            builder.environment().put("PATH", directory.toString());
            ShellConnector.Channel channel = ProcessChannel.start(builder, receiver);
            channels.add(channel);
            return channel;
        });
    }

    private static Path find(String tool) {
        Optional<Path> found = Stream.of("/usr/bin", "/bin")
                .map(bin -> Path.of(bin, tool))
                .filter(Files::isExecutable)
                .findFirst();
        assumeTrue(found.isPresent(), tool + " is not installed");
        return found.orElseThrow();
    }

    private static final class Run {
        private final ByteArrayOutputStream both = new ByteArrayOutputStream();
        final Invocation invocation;

        Run(String script, Map<String, String> env) {
            this(script, env, Optional.empty());
        }

        Run(String script, Map<String, String> env, Optional<InputStream> stdin) {
            invocation = new Invocation(
                    script,
                    "/",
                    env,
                    stdin,
                    Optional.empty(),
                    (stream, bytes, offset, length) -> both.write(bytes, offset, length),
                    new StopSignal());
        }

        String output() {
            return both.toString(UTF_8);
        }
    }
}
