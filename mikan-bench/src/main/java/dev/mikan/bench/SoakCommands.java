package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.bench.Ledger.Breach;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.Base64;
import java.util.HashSet;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** The soak test's commands, cancels, vault changes and boosts, each checked against what it must give. */
final class SoakCommands {
    static final long MEMORY = 128 << 20;
    static final long BOOSTED_MEMORY = 256 << 20;

    private final SoakClient client;
    private final Ledger ledger;
    private final Random random;

    /** What may be stored: the last acknowledged value, and those sent since whose fate is unknown. */
    private final Set<String> secrets = new HashSet<>();

    SoakCommands(SoakClient client, Ledger ledger, Random random) {
        this.client = client;
        this.ledger = ledger;
        this.random = random;
    }

    void command() throws IOException, InterruptedException {
        String out = client.mark();
        String err = client.mark();
        int status = random.nextInt(126);
        JsonNode reply = client.exec(Map.of(
                "command",
                "echo '" + out + "'; sleep 0." + random.nextInt(3) + "; echo \"$E\" >&2; printf %s \"$SECRET\"; exit "
                        + status,
                "env",
                Map.of("E", err)));
        client.expect(
                secrets.stream()
                                .anyMatch(secret ->
                                        reply.path("stdout").asString().equals(out + "\n" + secret))
                        && reply.path("stderr").asString().equals(err + "\n")
                        && reply.path("exitCode").asInt(-1) == status,
                Breach.WRONG_RESULT,
                reply.toString());
        client.count("Commands");
    }

    void pipe() throws IOException, InterruptedException {
        var bytes = new byte[1 + random.nextInt(200_000)];
        random.nextBytes(bytes);
        String input = Base64.getEncoder().encodeToString(bytes);
        JsonNode reply = client.exec(Map.of("command", "cat", "stdin", input, "encoding", "base64"));
        if (reply.path("truncated").asBoolean()) {
            throw new IOException("the output was cut: " + reply.path("notices"));
        }
        client.expect(
                reply.path("stdout").asString().equals(input)
                        && reply.path("exitCode").asInt(-1) == 0,
                Breach.WRONG_RESULT,
                "cat changed its input");
        client.count("Commands");
    }

    /** Hangs up on a streamed command, and sees that its process goes. */
    void cancel() throws IOException, InterruptedException {
        Instant start = Instant.now();
        String seconds = String.valueOf(100_000 + client.next());
        var request = client.server()
                .request(
                        "POST",
                        Server.conversation(client.id()) + "/exec",
                        Server.json(Map.of("command", "echo up; sleep " + seconds)))
                .header("Accept", "text/event-stream");
        try (InputStream events = client.server()
                .client()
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
        String all = "cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '";
        while (client.run(all).contains("sleep " + seconds + " ")) {
            if (Instant.now().isAfter(start.plusSeconds(120))) {
                client.expect(false, Breach.WRONG_RESULT, "still runs a cancelled command");
                break;
            }
            Thread.sleep(300);
        }
        client.count("Cancels");
    }

    void rotateSecret() throws IOException, InterruptedException {
        String secret = client.mark();
        secrets.add(secret);
        client.send("PUT", "/vault/env/SECRET", secret.getBytes(UTF_8));
        secrets.retainAll(Set.of(secret));
        client.count("Vault changes");
    }

    /** Boosts, and every other time stops the sandbox, which must end the boost. */
    void boost() throws IOException, InterruptedException {
        Instant start = Instant.now();
        String reply = client.call("POST", "/chat", Map.of("text", "/pi-sandbox boost"))
                .path("reply")
                .asString();
        if (!reply.startsWith("Boosted")) {
            throw new IOException(reply);
        }
        long expected = BOOSTED_MEMORY;
        if (random.nextBoolean()) {
            client.send("POST", "/stop", new byte[0]);
            expected = MEMORY;
        }
        long held = Long.parseLong(
                client.run("cd /sys/fs/cgroup; cat memory/memory.limit_in_bytes 2>/dev/null || cat memory.max")
                        .strip());
        boolean endedByFault = held == MEMORY && ledger.disturbedSince(client.id(), start);
        client.expect(held == expected || endedByFault, Breach.WRONG_RESULT, "the cgroup holds " + held);
        client.count("Boosts");
    }
}
