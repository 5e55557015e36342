package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.util.Hex;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The HTTP API and MCP in {@code image:}, as real processes with the audit log on, beside {@code docker exec}. */
final class ApiScenario implements Scenario {
    private static final String MODE = "image:" + Tools.DEBIAN;
    private static final int ROUNDS = 10;
    private static final int WARM_UP = 5000;
    private static final int CONVERSATIONS = 32;
    private static final Duration BURST = Duration.ofSeconds(3);

    private static final String INITIALIZE = """
            {"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},\
            "clientInfo":{"name":"bench","version":"1"}}}""";

    /** As cheap as {@code true}, and it fails in any shell but bash. */
    private static final String CALL = """
            {"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"bash","arguments":{"command":"test $0 = bash"}}}""";

    private int lastId;

    /** Work for the conversation with this number. */
    private interface Step {
        void run(int conversation) throws Exception;
    }

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (var server = new Server(MODE, scratch, "{}")) {
            server.send(
                    "PUT",
                    Server.conversation("c0") + "/vault/env/GH_TOKEN",
                    Hex.random(20).getBytes(UTF_8));
            warm(server, scratch, report);
            crowd(server, report);
            report.atMost("mikan serve's peak resident memory, MB", server.status("VmHWM") / 1024.0, 300);
            for (int i = 0; i < CONVERSATIONS; i++) {
                server.send("DELETE", Server.conversation("c" + i), new byte[0]);
            }
        }
    }

    private void warm(Server server, Path scratch, Report report) throws Exception {
        Process mcp = new ProcessBuilder(
                        Tools.mikan(),
                        "mcp",
                        "--sandbox=" + MODE,
                        "--state-dir=" + scratch.resolve("state"),
                        "--conversation=c0",
                        scratch.resolve("workspace").toString())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        var ways = new LinkedHashMap<String, Samples.Work>();
        var samples = new HashMap<String, Samples>();
        var cli = new Samples();
        try {
            ways.put("HTTP", () -> server.run("c0", "true"));
            ways.put("MCP over HTTP", overHttp(server));
            ways.put("MCP on stdio", onStdio(mcp));
            for (Samples.Work work : ways.values()) {
                Samples.warmUp(WARM_UP, work);
            }
            for (int round = 0; round < ROUNDS; round++) {
                for (var way : ways.entrySet()) {
                    samples.computeIfAbsent(way.getKey(), name -> new Samples()).take(200, way.getValue());
                }
                cli.take(5, () -> Tools.run("docker", "exec", "mikan-sandbox-c0", "true"));
            }
        } finally {
            mcp.destroy();
            mcp.waitFor();
        }
        report.figure("docker exec true, median", cli.median(), "ms");
        for (String way : ways.keySet()) {
            Samples times = requireNonNull(samples.get(way));
            report.figure("Warm true, " + way + ", median", times.median(), "ms");
            report.figure("Warm true, " + way + ", 99th percentile", times.percentile(99), "ms");
            report.atLeast("docker exec / " + way, cli.median() / times.median(), 15);
        }
    }

    private Samples.Work overHttp(Server server) throws IOException, InterruptedException {
        Function<String, HttpRequest.Builder> post =
                message -> server.request("POST", Server.conversation("c0") + "/mcp", message.getBytes(UTF_8))
                        .header("Accept", "application/json, text/event-stream");
        String session = server.client()
                .send(post.apply(INITIALIZE).build(), HttpResponse.BodyHandlers.discarding())
                .headers()
                .firstValue("Mcp-Session-Id")
                .orElseThrow();
        return () -> {
            HttpRequest request = post.apply(CALL.formatted(++lastId))
                    .header("Mcp-Session-Id", session)
                    .build();
            checkReply(server.client()
                    .send(request, HttpResponse.BodyHandlers.ofString())
                    .body());
        };
    }

    private Samples.Work onStdio(Process mcp) throws IOException {
        BufferedReader replies = mcp.inputReader(UTF_8);
        mcp.outputWriter(UTF_8).append(INITIALIZE + "\n").flush();
        Tools.check(replies.readLine() != null, "mikan mcp ended");
        return () -> {
            mcp.outputWriter(UTF_8).append(CALL.formatted(++lastId) + "\n").flush();
            checkReply(String.valueOf(replies.readLine()));
        };
    }

    private static void checkReply(String reply) {
        Tools.check(reply.contains("Exit code 0"), "the call gave " + reply);
    }

    private static void crowd(Server server, Report report) throws Exception {
        Step http = conversation -> server.run("c" + conversation, "true");
        Step cli = conversation -> Tools.run("docker", "exec", "mikan-sandbox-c" + conversation, "true");
        for (int i = 0; i < CONVERSATIONS; i++) {
            http.run(i);
        }
        var unused = rate(http);
        double httpRate = 0;
        double cliRate = 0;
        int rounds = 3;
        for (int round = 0; round < rounds; round++) {
            httpRate += rate(http) / rounds;
            cliRate += rate(cli) / rounds;
        }
        report.figure("32 conversations at once, HTTP", httpRate, "commands/s");
        report.figure("32 conversations at once, docker exec", cliRate, "commands/s");
        report.figure("HTTP's rate / docker exec's", httpRate / cliRate, "");
    }

    /** Steps per second, with each conversation taking one after another. */
    private static double rate(Step step) throws Exception {
        long start = System.nanoTime();
        long steps = 0;
        try (ExecutorService threads = Executors.newFixedThreadPool(CONVERSATIONS)) {
            List<Future<Long>> counts = IntStream.range(0, CONVERSATIONS)
                    .mapToObj(conversation -> threads.submit(() -> {
                        long count = 0;
                        for (; System.nanoTime() - start < BURST.toNanos(); count++) {
                            step.run(conversation);
                        }
                        return count;
                    }))
                    .toList();
            for (Future<Long> count : counts) {
                steps += count.get();
            }
        }
        return steps * 1e9 / (System.nanoTime() - start);
    }
}
