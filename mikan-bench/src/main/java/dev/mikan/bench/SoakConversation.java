package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.bench.Ledger.Breach;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** One conversation of the soak test: random work, each piece checked against what it must give. */
final class SoakConversation {
    static final long MEMORY = 128 << 20;
    static final long BOOSTED_MEMORY = 256 << 20;

    private static final List<String> PLACES = List.of("a.bin", "deep/b.bin", "~/c.bin");
    private static final Pattern MARK = Pattern.compile("<(soak\\d+):");

    private final String id;
    private final String route;
    private final Server server;
    private final Ledger ledger;
    private final Random random;

    /** What may be stored: the last acknowledged value, and those sent since whose fate is unknown. */
    private final Set<String> secrets = new HashSet<>();

    private final Map<String, Set<String>> hashes = new HashMap<>();
    private final Set<String> appended = new HashSet<>();
    private int serial;

    SoakConversation(String id, Server server, Ledger ledger, long seed) {
        this.id = id;
        this.route = Server.conversation(id);
        this.server = server;
        this.ledger = ledger;
        this.random = new Random(seed);
    }

    void begin() throws IOException, InterruptedException {
        rotateSecret();
        server.run(id, "touch log");
    }

    void step() throws InterruptedException {
        Instant start = Instant.now();
        int pick = random.nextInt(100);
        try {
            if (pick < 40) {
                command();
            } else if (pick < 55) {
                append();
            } else if (pick < 67) {
                upload();
            } else if (pick < 80) {
                download(PLACES.get(random.nextInt(PLACES.size())));
            } else if (pick < 88) {
                pipe();
            } else if (pick < 92) {
                cancel(start);
            } else if (pick < 96) {
                rotateSecret();
            } else {
                boost(start);
            }
        } catch (IOException e) {
            if (ledger.disturbedSince(id, start)) {
                ledger.count("Reported as failed or lost during a fault");
            } else {
                ledger.breach(Breach.UNEXPLAINED, id + " " + e);
            }
        }
        Thread.sleep(random.nextInt(400));
    }

    /** Checks all that was ever acknowledged. */
    void audit() throws IOException, InterruptedException {
        for (String place : PLACES) {
            download(place);
        }
        List<String> log = checked(server.run(id, "cat log")).lines().toList();
        var distinct = new HashSet<>(log);
        expect(distinct.size() == log.size(), Breach.REPEATED, "the log has a line twice");
        expect(distinct.containsAll(appended), Breach.LOST_WRITE, "the log lacks a line");
    }

    private void command() throws IOException, InterruptedException {
        String out = mark();
        String err = mark();
        int status = random.nextInt(126);
        JsonNode reply = exec(Map.of(
                "command",
                "echo '" + out + "'; sleep 0." + random.nextInt(3) + "; echo \"$E\" >&2; printf %s \"$SECRET\"; exit "
                        + status,
                "env",
                Map.of("E", err)));
        String stdout = checked(reply.path("stdout").asString());
        expect(
                secrets.stream().anyMatch(secret -> stdout.equals(out + "\n" + secret))
                        && checked(reply.path("stderr").asString()).equals(err + "\n")
                        && reply.path("exitCode").asInt(-1) == status,
                Breach.WRONG_RESULT,
                reply.toString());
        ledger.count("Commands");
    }

    private void append() throws IOException, InterruptedException {
        String line = mark();
        JsonNode reply = exec(Map.of("command", "echo '" + line + "' >> log"));
        expect(reply.path("exitCode").asInt(-1) == 0, Breach.WRONG_RESULT, reply.toString());
        appended.add(line);
        ledger.count("Commands");
    }

    private void pipe() throws IOException, InterruptedException {
        String input = Base64.getEncoder().encodeToString(bytes(200_000));
        JsonNode reply = exec(Map.of("command", "cat", "stdin", input, "encoding", "base64"));
        expect(
                reply.path("stdout").asString().equals(input)
                        && reply.path("exitCode").asInt(-1) == 0,
                Breach.WRONG_RESULT,
                "cat changed its input");
        ledger.count("Commands");
    }

    private void upload() throws IOException, InterruptedException {
        String place = PLACES.get(random.nextInt(PLACES.size()));
        byte[] content = bytes(1_500_000);
        String hash = Hex.sha256(content);
        hashes.computeIfPresent(
                place,
                (key, known) -> new HashSet<>(
                        Stream.concat(known.stream(), Stream.of(hash)).toList()));
        var unused = server.send("PUT", route + "/files?path=" + place, content);
        hashes.put(place, Set.of(hash));
        ledger.count("Transfers");
    }

    private void download(String place) throws IOException, InterruptedException {
        Set<String> possible = hashes.get(place);
        if (possible != null) {
            String hash = Hex.sha256(server.send("GET", route + "/files?path=" + place, new byte[0]));
            expect(possible.contains(hash), Breach.LOST_WRITE, place + " holds something else");
            ledger.count("Transfers");
        }
    }

    /** Hangs up on a streamed command, and sees that its process goes. */
    private void cancel(Instant start) throws IOException, InterruptedException {
        String seconds = String.valueOf(100_000 + serial++);
        var request = server.request(
                        "POST", route + "/exec", Server.json(Map.of("command", "echo up; sleep " + seconds)))
                .header("Accept", "text/event-stream");
        try (InputStream events = server.client()
                .send(request.build(), HttpResponse.BodyHandlers.ofInputStream())
                .body()) {
            var seen = new StringBuilder();
            while (seen.indexOf("event: stdout") < 0 && seen.indexOf("event:stdout") < 0) {
                int next = events.read();
                if (next < 0) {
                    throw new IOException("the stream ended with " + seen);
                }
                seen.append((char) next);
            }
        }
        String remains = "ps -o args | grep -cx 'sleep " + seconds + "'; :";
        while (!server.run(id, remains).equals("0\n")) {
            if (Instant.now().isAfter(start.plusSeconds(120))) {
                ledger.breach(Breach.WRONG_RESULT, id + " still runs a cancelled command");
                break;
            }
            Thread.sleep(300);
        }
        ledger.count("Cancels");
    }

    private void rotateSecret() throws IOException, InterruptedException {
        String secret = mark();
        secrets.add(secret);
        var unused = server.send("PUT", route + "/vault/env/SECRET", secret.getBytes(UTF_8));
        secrets.retainAll(Set.of(secret));
        ledger.count("Vault changes");
    }

    /** Boosts, and every other time stops the sandbox, which must end the boost. */
    private void boost(Instant start) throws IOException, InterruptedException {
        String reply = server.call("POST", route + "/chat", Map.of("text", "/pi-sandbox boost"))
                .path("reply")
                .asString();
        if (!reply.startsWith("Boosted")) {
            throw new IOException(reply);
        }
        long expected = BOOSTED_MEMORY;
        if (random.nextBoolean()) {
            var unused = server.send("POST", route + "/stop", new byte[0]);
            expected = MEMORY;
        }
        String held = server.run(
                        id, "cd /sys/fs/cgroup; cat memory/memory.limit_in_bytes 2>/dev/null || cat memory.max")
                .strip();
        boolean endedByFault = Long.parseLong(held) == MEMORY && ledger.disturbedSince(id, start);
        expect(Long.parseLong(held) == expected || endedByFault, Breach.WRONG_RESULT, "the cgroup holds " + held);
        ledger.count("Boosts");
    }

    /** A command that is lost is a failure, which a fault must explain. Any other outcome is a result. */
    private JsonNode exec(Map<String, ?> body) throws IOException, InterruptedException {
        JsonNode reply = server.call("POST", route + "/exec", body);
        if (reply.path("outcome").asString().equals("lost")) {
            throw new IOException("lost " + reply.path("notices"));
        }
        return reply;
    }

    /** A string that no other command or secret has, and that names its conversation. */
    private String mark() {
        return "<" + id + ":" + serial++ + ">";
    }

    private String checked(String output) {
        expect(MARK.matcher(output).results().allMatch(mark -> mark.group(1).equals(id)), Breach.CROSSED, output);
        return output;
    }

    private byte[] bytes(int most) {
        var bytes = new byte[1 + random.nextInt(most)];
        random.nextBytes(bytes);
        return bytes;
    }

    private void expect(boolean condition, Breach otherwise, String detail) {
        if (!condition) {
            ledger.breach(otherwise, id + " " + detail);
        }
    }
}
