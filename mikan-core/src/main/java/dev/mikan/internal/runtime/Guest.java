package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Runner;
import dev.mikan.spi.StopSignal;
import java.util.LinkedHashMap;
import java.util.Map;

/** Turns commands into invocations of a sandbox's runner. It starts nothing, and takes no lock. */
record Guest(Runner runner, String workingDirectory) {
    private static final int MAX_STDERR_BYTES = 2048;

    /** The command's own variables win over {@code variables}. */
    Outcome run(Command command, Map<String, String> variables, Invocation.Sink output, StopSignal stop) {
        Map<String, String> env = variables;
        if (!command.env().isEmpty()) {
            env = new LinkedHashMap<>(variables);
            env.putAll(command.env());
        }
        String cwd = command.cwd()
                .map(path -> path.startsWith("/") ? path : workingDirectory + "/" + path)
                .orElse(workingDirectory);
        return runner.run(new Invocation(command.script(), cwd, env, command.stdin(), command.timeout(), output, stop));
    }

    /** Runs mikan's own scripts. Raising {@code cancel} ends them all; one script's timeout ends only that script. */
    GuestCommands scripts(Map<String, String> variables, StopSignal cancel) {
        return (command, stdout) -> {
            var stop = new StopSignal();
            cancel.onRaise(() -> stop.raise(new Outcome.Cancelled()));
            var stderr = new HeadAndTail(MAX_STDERR_BYTES);
            var pump = new OutputPump((stream, bytes) -> stdout.write(bytes), stop);
            Invocation.Sink output = (stream, bytes, offset, length) -> {
                if (stream == Output.STDOUT) {
                    pump.accept(stream, bytes, offset, length);
                } else {
                    stderr.add(bytes, offset, length);
                }
            };
            Outcome outcome = run(command, variables, output, stop);
            return new GuestCommands.Reply(
                    pump.finish() ? outcome : new Outcome.Cancelled(), Text.line(new String(stderr.bytes(), UTF_8)));
        };
    }
}
