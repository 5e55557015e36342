package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Preview;
import dev.mikan.Previews;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.Text;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/** The tool {@code preview}. */
final class PreviewTool implements ToolCall.Handler {
    private static final int MAX_PORT = 65_535;

    @Override
    public boolean isOffered(Sandbox sandbox) {
        return ToolCall.mayHave(sandbox, Capability.PORTS);
    }

    @Override
    public ToolResult handle(ToolCall call) {
        Sandbox sandbox = call.sandbox();
        if (!isOffered(sandbox)) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    "This sandbox's mode lacks PORTS, so no link can reach a server in it. Tell the user so.");
        }
        int port = call.arguments()
                .count("port", 1)
                .filter(number -> number <= MAX_PORT)
                .orElseThrow(() -> new MikanException(
                        Kind.INVALID,
                        "Give the field 'port': the number from 1 to " + MAX_PORT + " on which the server listens."))
                .intValue();
        // The link comes first: where it is refused, the ports are the host's, and none may be tried.
        Preview preview = sandbox.previews().create(port, Previews.DEFAULT_LIFETIME);
        String text = preview.url().orElseThrow() + "\nGive the user this link to port " + port + ". It expires in "
                + Previews.DEFAULT_LIFETIME.toMinutes() + " minutes, at "
                + preview.expires().truncatedTo(ChronoUnit.SECONDS) + ".";
        return call.done(checkServer(call, port)
                .map(note -> Excerpt.withNote(text, note))
                .orElse(text));
    }

    /** A note, unless a server accepts connections on the port. */
    private static Optional<String> checkServer(ToolCall call, int port) {
        try {
            call.sandbox().ports().connect(port).close();
            return Optional.empty();
        } catch (MikanException e) {
            return Optional.of(
                    e.kind() == Kind.NOT_FOUND
                            ? "Nothing listens on port " + port
                                    + " yet. Start the server with bash, with background set"
                                    + " to true, so that it keeps running. If you have, read its output with job. It"
                                    + " must listen on localhost or on all addresses. This same link then works."
                            : "The port could not be reached, so the link may not work: "
                                    + Text.wholeLine(call.mask().apply(String.valueOf(e.getMessage()))));
        }
    }
}
