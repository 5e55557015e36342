package dev.mikan.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Runs the real command line as a process. Its working directory and {@code HOME} are inside the test's directory, its
 * state directory is {@link #stateDirectory()}, and of this process's environment it gets only {@code PATH}.
 */
public final class MikanProcess {
    static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final Path directory;
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> jvmOptions =
            new ArrayList<>(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xmx256m"));

    private MikanProcess(Path directory, List<String> classOptions) {
        this.directory = directory;
        jvmOptions.addAll(classOptions);
        environment.put("PATH", System.getenv("PATH"));
        environment.put("LC_ALL", "C.UTF-8");
        environment.put("HOME", directory.resolve("home").toString());
        environment.put("MIKAN_STATE_DIR", stateDirectory().toString());
    }

    public static MikanProcess in(Path directory) {
        return in(directory, ClassArchive.OPTIONS);
    }

    static MikanProcess in(Path directory, List<String> classOptions) {
        try {
            Files.createDirectories(directory.resolve("home"));
            return new MikanProcess(directory.toRealPath(), classOptions);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Path stateDirectory() {
        return directory.resolve("state");
    }

    /** Adds a variable for all later runs. */
    public MikanProcess env(String name, String value) {
        environment.put(name, value);
        return this;
    }

    /** Adds variables for all later runs, such as {@link DockerRig#environment()}. */
    public MikanProcess env(Map<String, String> variables) {
        environment.putAll(variables);
        return this;
    }

    public MikanProcess jvmOption(String option) {
        jvmOptions.add(option);
        return this;
    }

    public Map<String, String> environment() {
        return Map.copyOf(environment);
    }

    /** The argument list that starts mikan, for a test that must launch it in its own way. */
    public List<String> command(String... arguments) {
        var command = new ArrayList<String>();
        command.add(JAVA);
        command.addAll(jvmOptions);
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-Duser.home=" + directory.resolve("home")));
        command.add("dev.mikan.app.cli.Main");
        command.addAll(List.of(arguments));
        return command;
    }

    /** Runs to the end, with empty stdin. */
    public Program run(String... arguments) {
        return feed("", arguments);
    }

    /** Runs to the end, with this text on stdin. */
    public Program feed(String stdin, String... arguments) {
        return feed(stdin.getBytes(UTF_8), arguments);
    }

    public Program feed(byte[] stdin, String... arguments) {
        try (Running running = start(arguments)) {
            try (OutputStream input = running.process().getOutputStream()) {
                input.write(stdin);
            } catch (IOException unread) {
                // mikan may refuse its arguments, or a part of the input, without reading on.
            }
            return running.finish();
        }
    }

    /** Starts mikan with its stdin open. Closing the result kills it, if it still runs. */
    public Running start(String... arguments) {
        // Tests that run in a shell's background inherit an ignored SIGINT, and the JVM would leave it ignored.
        var command = new ArrayList<>(List.of("perl", "-e", "$SIG{INT} = 'DEFAULT'; exec @ARGV", "--"));
        command.addAll(command(arguments));
        return launch(command);
    }

    /** Starts any program in mikan's directory and environment, such as a shell around {@link #command}. */
    public Running launch(List<String> command) {
        var builder = new ProcessBuilder(command).directory(directory.toFile());
        builder.environment().clear();
        builder.environment().putAll(environment);
        try {
            return new Running(command, builder.start());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A process whose output is being collected. */
    public static final class Running implements AutoCloseable {
        private final List<String> command;
        private final Process process;
        private final ByteArrayOutputStream stdout = new ByteArrayOutputStream();
        private final ByteArrayOutputStream stderr = new ByteArrayOutputStream();
        private final CompletableFuture<?> ended;

        private Running(List<String> command, Process process) {
            this.command = command;
            this.process = process;
            this.ended = CompletableFuture.allOf(
                    copy(process.getInputStream(), stdout), copy(process.getErrorStream(), stderr), process.onExit());
        }

        public Process process() {
            return process;
        }

        /** What has arrived so far. */
        public String stdout() {
            return stdout.toString(UTF_8);
        }

        public byte[] stdoutBytes() {
            return stdout.toByteArray();
        }

        public String stderr() {
            return stderr.toString(UTF_8);
        }

        public void send(String text) {
            try {
                process.getOutputStream().write(text.getBytes(UTF_8));
                process.getOutputStream().flush();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        /** Waits for a regular expression to be found on stdout or stderr, and returns the match. */
        public Matcher awaitOutput(String regex) {
            Pattern pattern = Pattern.compile(regex);
            await().atMost(PATIENCE)
                    .pollInterval(Duration.ofMillis(20))
                    .until(() -> ended.isDone()
                            || pattern.matcher(stdout() + stderr()).find());
            String output = stdout() + stderr();
            Matcher match = pattern.matcher(output);
            assertThat(match.find()).as("%s in: %s", regex, output).isTrue();
            return match;
        }

        /** Sends a signal such as {@code INT} or {@code TERM}. */
        public void signal(String name) {
            Program.run(List.of("sh", "-c", "kill -" + name + " " + process.pid()), Map.of())
                    .orThrow();
        }

        /** Waits for the end. It leaves stdin as it is. */
        public Program finish() {
            try {
                ended.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
            } catch (InterruptedException | ExecutionException | TimeoutException e) {
                throw new AssertionError("mikan did not end. Its output: " + stdout() + stderr(), e);
            }
            // The class path would drown every message that shows the command.
            List<String> shown = command.subList(command.indexOf("dev.mikan.app.cli.Main") + 1, command.size());
            return new Program(shown, process.exitValue(), stdout(), stderr());
        }

        @Override
        public void close() {
            process.destroyForcibly().onExit().join();
        }

        private static CompletableFuture<?> copy(InputStream source, OutputStream target) {
            return CompletableFuture.runAsync(
                    () -> {
                        try (source) {
                            source.transferTo(target);
                        } catch (IOException e) {
                            throw new UncheckedIOException(e);
                        }
                    },
                    task -> Thread.ofPlatform().daemon().start(task));
        }
    }
}
