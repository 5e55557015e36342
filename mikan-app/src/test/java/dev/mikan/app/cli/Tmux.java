package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.MikanProcess.Running;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** mikan in a real terminal, which a private tmux server provides. */
final class Tmux implements AutoCloseable {
    private final MikanProcess mikan;
    private final Path socket;

    Tmux(MikanProcess mikan, Path directory, String... arguments) {
        this(mikan, directory, "\"$@\"", List.of(arguments));
    }

    /** {@code script} runs mikan as {@code "$@"}. */
    Tmux(MikanProcess mikan, Path directory, String script, List<String> arguments) {
        assumeTrue(
                Program.run(List.of("sh", "-c", "command -v tmux"), Map.of()).exitCode() == 0, "tmux is not installed");
        this.mikan = mikan;
        this.socket = directory.resolve("tmux");
        // In a file, because tmux takes no command as long as the class path.
        Path start = directory.resolve("start.sh");
        String command = Command.ofArguments(mikan.command(arguments.toArray(String[]::new)))
                .script();
        try {
            Files.writeString(start, "trap : INT; set -- " + command + "; " + script + "; echo ended with $?; cat");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        tmux("new-session", "-d", "-x", "200", "-y", "50", "sh", start.toString());
    }

    void type(String text) {
        tmux("send-keys", "-l", "--", text);
    }

    void enter(String line) {
        type(line);
        press("Enter");
    }

    void press(String... keys) {
        tmux(Stream.concat(Stream.of("send-keys"), Stream.of(keys)).toArray(String[]::new));
    }

    /** Pastes as a terminal does, between brackets if the program asked for them. */
    void paste(String text) {
        tmux("set-buffer", "--", text);
        tmux("paste-buffer", "-p");
    }

    String screen() {
        return tmux("capture-pane", "-p");
    }

    /** The screen with the escape sequences of its colours. */
    String colouredScreen() {
        return tmux("capture-pane", "-p", "-e");
    }

    /** Expands one of tmux's formats, such as {@code #{alternate_on}}. */
    String show(String format) {
        return tmux("display-message", "-p", format);
    }

    void resize(int columns, int rows) {
        tmux("resize-window", "-x", String.valueOf(columns), "-y", String.valueOf(rows));
    }

    void awaitEnd(String text) {
        awaitScreen(screen -> assertThat(screen).endsWith(text));
    }

    void awaitScreen(Consumer<String> assertion) {
        await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(50))
                .untilAsserted(() -> assertion.accept(screen()));
    }

    @Override
    public void close() {
        tmux("kill-server");
    }

    private String tmux(String... arguments) {
        var command = new ArrayList<>(List.of("tmux", "-u", "-f", "/dev/null", "-S", socket.toString()));
        command.addAll(List.of(arguments));
        try (Running client = mikan.launch(command)) {
            return client.finish().orThrow();
        }
    }
}
