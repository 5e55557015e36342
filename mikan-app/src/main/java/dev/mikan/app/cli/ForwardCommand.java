package dev.mikan.app.cli;

import dev.mikan.MikanException;
import dev.mikan.Ports;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan forward}. */
@CommandLine.Command(
        name = "forward",
        description = "Make a sandbox's TCP port reachable on 127.0.0.1.",
        customSynopsis = "mikan forward [OPTIONS] WORKSPACE PORT[:LOCAL_PORT]")
@SuppressWarnings("NullAway.Init")
final class ForwardCommand implements Callable<Integer> {
    private static final Pattern PORTS = Pattern.compile("([1-9]\\d{0,4})(?::(\\d{1,5}))?");
    private static final int MAX_PORT = 65_535;

    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Parameters(
            index = "1",
            paramLabel = "PORT[:LOCAL_PORT]",
            description = "The port in the sandbox, and the one to listen on: the same by default, or 0 for any.")
    private String mapping;

    @Override
    public Integer call() throws IOException {
        Matcher parts = PORTS.matcher(mapping);
        if (!parts.matches()) {
            throw wrongPorts();
        }
        int port = Integer.parseInt(parts.group(1));
        int localPort = parts.group(2) == null ? port : Integer.parseInt(parts.group(2));
        if (Math.max(port, localPort) > MAX_PORT) {
            throw wrongPorts();
        }
        try (Sandboxes sandboxes = options.open(workspace)) {
            Sandbox sandbox = sandboxes.conversation(options.conversation());
            // A container that is missing is reported here, where it cannot be taken for a port that is closed.
            sandbox.warm();
            Ports ports = sandbox.ports();
            // Asked for any pair of ports, so that a mode without ports fails now and not at the first connection.
            if (PortForwarder.sharesLoopback(ports) && localPort == port) {
                throw new MikanException(
                        MikanException.Kind.CONFLICT,
                        "This sandbox shares this machine's network, so its port is already at localhost:" + port
                                + ". To forward it to another port, name one, as in " + port + ":0.");
            }
            try (var forwarder = new PortForwarder(ports, port, localPort)) {
                Shutdown.onSignal(() -> {
                    forwarder.stopListening();
                    return true;
                });
                Streams.say("Listening on " + forwarder.address() + " for the sandbox's port " + port
                        + ". Ctrl-C ends it.");
                forwarder.run();
            }
        }
        return 0;
    }

    private CommandLine.ParameterException wrongPorts() {
        return Arguments.wrong(
                spec,
                "Give the sandbox's port, from 1 to 65535, and if you like a local one, as in 3000 or 3000:8080.");
    }
}
