package dev.mikan.bench;

import dev.mikan.bench.Ledger.Breach;
import java.io.IOException;
import java.util.Map;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** One conversation's calls in the soak test. All that comes back from its sandbox is searched for what is not its own. */
final class SoakClient {
    private static final Pattern MARK = Pattern.compile("<([a-z]+\\d+):");

    private final String id;
    private final Server server;
    private final Ledger ledger;
    private int serial;

    SoakClient(String id, Server server, Ledger ledger) {
        this.id = id;
        this.server = server;
        this.ledger = ledger;
    }

    String id() {
        return id;
    }

    Server server() {
        return server;
    }

    /** {@code path} follows the conversation's route. */
    JsonNode call(String method, String path, Map<String, ?> body) throws IOException, InterruptedException {
        return server.call(method, Server.conversation(id) + path, body);
    }

    void send(String method, String path, byte[] body) throws IOException, InterruptedException {
        var unused = server.send(method, Server.conversation(id) + path, body);
    }

    byte[] get(String path) throws IOException, InterruptedException {
        return server.send("GET", Server.conversation(id) + path, new byte[0]);
    }

    /** A command that is lost is a failure, which a fault must explain. Any other outcome is a result. */
    JsonNode exec(Map<String, ?> body) throws IOException, InterruptedException {
        JsonNode reply = call("POST", "/exec", body);
        if (reply.path("outcome").asString().equals("lost")) {
            throw new IOException("lost " + reply);
        }
        var unused = checked(reply.toString());
        return reply;
    }

    /** For a command that a fault may make fail, as one that writes or connects. It returns the output. */
    String run(String command) throws IOException, InterruptedException {
        JsonNode reply = exec(Map.of("command", command));
        if (reply.path("exitCode").asInt(-1) != 0) {
            throw new IOException(command + " gave " + reply);
        }
        return reply.path("stdout").asString();
    }

    /** A string that no other command or secret has, and that names its conversation. */
    String mark() {
        return "<" + id + ":" + next() + ">";
    }

    int next() {
        return serial++;
    }

    String checked(String output) {
        expect(MARK.matcher(output).results().allMatch(mark -> mark.group(1).equals(id)), Breach.CROSSED, output);
        expect(!output.contains(SoakHosts.SECRET_START), Breach.LEAKED, "its output holds one");
        return output;
    }

    void expect(boolean condition, Breach otherwise, String detail) {
        if (!condition) {
            ledger.breach(otherwise, id + " " + detail);
        }
    }

    void count(String what) {
        ledger.count(what);
    }
}
