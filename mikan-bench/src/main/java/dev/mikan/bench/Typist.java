package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs {@code key-echo.py}, which types into a program on a pseudo-terminal. The JDK cannot open one. */
final class Typist implements AutoCloseable {
    private final Process process;

    /** Starts the program, and waits until it is ready for keys. */
    Typist(String... program) throws IOException {
        var command = new ArrayList<>(List.of("/usr/bin/python3", "-c"));
        try (InputStream source = requireNonNull(Typist.class.getResourceAsStream("key-echo.py"))) {
            command.add(new String(source.readAllBytes(), UTF_8));
        }
        command.addAll(List.of(program));
        process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        Tools.check("ready".equals(process.inputReader(UTF_8).readLine()), program[0] + " did not get ready");
    }

    /** Types keys, each after the pause, and returns the milliseconds that each took to come back. */
    List<Double> type(int keys, Duration pause) throws IOException {
        process.outputWriter(UTF_8).append(keys + " " + pause.toMillis() + "\n").flush();
        String times = requireNonNull(process.inputReader(UTF_8).readLine(), "A key did not come back");
        return Stream.of(times.split(" ", -1)).map(Double::valueOf).toList();
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        process.onExit().join();
    }
}
