package dev.mikan.backends.cloudflare;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Calls exec-call.sh in the guest, through {@code POST /exec}, for one command. */
final class ExecCalls {
    /** In base64, one piece fits Linux's limit of 128 KiB for a variable, and eight fit the limit for all variables. */
    private static final int PIECE_BYTES = 72 << 10;

    static final int MAX_UPLOAD_BYTES = 8 * PIECE_BYTES;

    private static final String PROGRAM = "sh -c 'mikan_self=$1; shift; eval \"$mikan_self\"' sh "
            + Command.quote(GuestScript.processTree()
                    .then(RemoteSandbox.CLAIM)
                    .then(GuestScript.load(ExecCalls.class, "exec-call.sh"))
                    .text());

    private final BridgeClient bridge;
    private final RemoteSandbox sandbox;
    private final String id = Hex.random(16);

    /** A state such as {@code running}, the word after it, and the output that came along. */
    record GuestReport(String state, String detail, List<byte[]> streams) {}

    ExecCalls(BridgeClient bridge, RemoteSandbox sandbox) {
        this.bridge = bridge;
        this.sandbox = sandbox;
    }

    /** A random id that tags the command's processes, and marks the end of each output stream. */
    String id() {
        return id;
    }

    /** Starts the container if it is asleep. Returns its boot id, which changes whenever it restarts. */
    String wake() throws IOException {
        GuestReport report = call("wake", sandbox.name(), sandbox.owner());
        if (report.state().equals("taken")) {
            throw new MikanException(Kind.CONFLICT, sandbox.taken() + ".");
        }
        String bootId = report.detail();
        if (!bootId.matches("[0-9a-f]{32}")) {
            throw new MikanException(
                    Kind.UNAVAILABLE,
                    "mikan cannot keep its file /tmp/.mikan-life in " + sandbox.name()
                            + ". Check the room in /tmp, or let it sleep.");
        }
        return bootId;
    }

    /** A call that sends bytes in environment variables. The number of pieces becomes its first argument. */
    GuestReport upload(String verb, byte[] bytes, Object... arguments) throws IOException {
        var env = new LinkedHashMap<String, String>();
        for (int from = 0; from < bytes.length; from += PIECE_BYTES) {
            byte[] piece = Arrays.copyOfRange(bytes, from, Math.min(bytes.length, from + PIECE_BYTES));
            env.put("MIKAN_PIECE_" + env.size(), Base64.getEncoder().encodeToString(piece));
        }
        return parse(bridge.exec(
                sandbox.name(), command(verb, Stream.concat(Stream.of(env.size()), Stream.of(arguments))), env));
    }

    GuestReport call(String verb, Object... arguments) throws IOException {
        return parse(bridge.exec(sandbox.name(), command(verb, Stream.of(arguments)), Map.of()));
    }

    private String command(String verb, Stream<Object> arguments) {
        return PROGRAM + " " + verb + " " + id
                + arguments.map(word -> " " + word).collect(Collectors.joining());
    }

    private GuestReport parse(BridgeClient.ExecResult reply) {
        List<String> lines = reply.stdout()
                .lines()
                .dropWhile(line -> !line.startsWith(id + " "))
                .toList();
        if (lines.isEmpty() || reply.code() != 0) {
            String cause = reply.stderr().isBlank() ? "it ended with " + reply.code() : Text.line(reply.stderr());
            throw bridge.failure(
                    Kind.UNAVAILABLE,
                    "did not run mikan's script in " + sandbox.name() + ": " + cause
                            + ". Check the Worker, and the room in /tmp.");
        }
        String[] words = (lines.getFirst() + " ").split(" ", -1);
        if (words[1].equals("missing")) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    "The sandbox lacks " + Text.quoted(words[2]) + ". Add it to the Worker's Dockerfile.");
        }
        if (words[1].equals("deaf")) {
            throw bridge.failure(
                    Kind.UNSUPPORTED, "does not pass a call's env on. Deploy examples/cloudflare-sandbox-bridge.");
        }
        try {
            return new GuestReport(
                    words[1],
                    words[2],
                    lines.stream()
                            .skip(1)
                            .limit(2)
                            .map(Base64.getDecoder()::decode)
                            .toList());
        } catch (IllegalArgumentException e) {
            throw bridge.failure(
                    Kind.UNAVAILABLE, "changed a call's output. Check that the Worker returns stdout whole.");
        }
    }
}
