package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.bench.CurlWays.Medians;
import dev.mikan.internal.store.state.PrivateFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** The filtered network, beside a direct loopback connection. The gateway runs in this JVM. */
final class GatewayScenario implements Scenario {
    /** What can be run alone. */
    enum Part {
        CONNECT,
        REQUEST,
        DOWNLOAD,
        UPLOAD,
        IMAGE,
        FIRST;

        String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private static final int ROUNDS = 6;
    private static final long BULK_BYTES = 200_000_000;

    /** Copies this machine's curl into a directory, with its loader and libraries, since the images have none. */
    static final String COPY_CURL = """
            set -e
            mkdir -p "$1" && cd "$1"
            cp -L /usr/bin/curl $(ldd /usr/bin/curl | grep -o '/[^ ]* (' | tr -d ' (') .
            mv ld-linux* loader
            chmod -R a+rX .
            """;

    private final List<Part> parts;

    GatewayScenario(Part... parts) {
        this.parts = List.of(parts);
    }

    @Override
    public List<String> rigs() {
        return parts.contains(Part.IMAGE) || parts.contains(Part.FIRST) ? List.of("docker") : List.of();
    }

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (var server = new HttpsServer(scratch.resolve("server"));
                Sandboxes bridge =
                        Tools.sandboxes("local", scratch.resolve("direct")).open();
                Sandboxes filtered = openFiltered("local", scratch.resolve("local"), server)) {
            Sandbox sandbox = filtered.conversation("bench");
            var local = new CurlWays(
                    Curl.direct(bridge.conversation("bench"), server),
                    Curl.filtered(sandbox, "curl", server),
                    Curl.withSecret(sandbox, "curl", server));
            for (Part part : parts) {
                System.out.println("-- " + part.label());
                switch (part) {
                    case CONNECT -> connect(local, report);
                    case REQUEST -> request(local, report);
                    case DOWNLOAD -> download(local, report);
                    case UPLOAD -> upload(local, report);
                    case IMAGE -> image(local.direct(), server, scratch.resolve("image"), report);
                    case FIRST -> firstCommand(server, scratch.resolve("first"), report);
                }
            }
        }
        report.atMost(
                "The most that the heap could hold, MB", Runtime.getRuntime().maxMemory() / 1048576.0, 128);
    }

    private static void connect(CurlWays ways, Report report) {
        ways.warmUp(10, curl -> curl.newConnections(200));
        ways.warmUp(2, curl -> curl.newProcesses(25));

        Medians fresh = ways.measure(ROUNDS, curl -> curl.newProcesses(25));
        fresh.reportTimes(report, "New HTTPS connection of a new curl");
        report.atMost("Filtered / direct", fresh.filtered() / fresh.direct(), 2);
        report.atMost("With a secret / direct", fresh.withSecret() / fresh.direct(), 2.5);

        Medians further = ways.measure(ROUNDS, curl -> curl.newConnections(50));
        further.reportTimes(report, "Further connection of a running curl");
        reportTimeRatios(further, report);
    }

    private static void request(CurlWays ways, Report report) {
        ways.warmUp(10, curl -> curl.keptConnection(1000));
        Medians times = ways.measure(ROUNDS, curl -> curl.keptConnection(500));
        times.reportTimes(report, "Request on a kept connection");
        reportTimeRatios(times, report);
    }

    private static void download(CurlWays ways, Report report) {
        Medians times = timeDownloads(ways, "local", 7, report);
        report.atLeast("Filtered rate / direct", times.direct() / times.filtered(), 0.4);
        report.atLeast("Rate with a secret / direct", times.direct() / times.withSecret(), 0.25);
    }

    private static Medians timeDownloads(CurlWays ways, String mode, int rounds, Report report) {
        ways.warmUp(2, curl -> curl.download(BULK_BYTES));
        Medians times = ways.measure(rounds, curl -> curl.download(BULK_BYTES));
        times.reportRates(report, "Download in " + mode, BULK_BYTES);
        return times;
    }

    private static void upload(CurlWays ways, Report report) {
        ways.warmUp(1, curl -> curl.upload(BULK_BYTES));
        Medians times = ways.measure(3, curl -> curl.upload(BULK_BYTES));
        times.reportRates(report, "Upload in local", BULK_BYTES);
        reportRateRatios(times, report);
    }

    /** A container cannot reach the host's loopback, so the direct way is still that of {@code local}. */
    private static void image(Curl direct, HttpsServer server, Path directory, Report report) throws Exception {
        try (Sandboxes sandboxes = openFiltered("image:" + Tools.DEBIAN, directory, server)) {
            Sandbox sandbox = sandboxes.conversation("bench");
            try {
                sandbox.warm();
                Tools.run("sh", "-c", COPY_CURL, "sh", directory + "/workspace/bench/tools");
                String curl = "tools/loader --library-path tools tools/curl";
                var ways = new CurlWays(
                        direct, Curl.filtered(sandbox, curl, server), Curl.withSecret(sandbox, curl, server));
                reportRateRatios(timeDownloads(ways, "image:", 3, report), report);
            } finally {
                sandbox.remove();
            }
        }
    }

    private static void firstCommand(HttpsServer server, Path directory, Report report) throws Exception {
        String mode = "image:" + Tools.BUSYBOX;
        try (Sandboxes bridge =
                        Tools.sandboxes(mode, directory.resolve("bridge")).open();
                Sandboxes filtered = openFiltered(mode, directory.resolve("filtered"), server)) {
            LocalScenario.firstCommands(bridge, 2, new Samples());
            LocalScenario.firstCommands(filtered, 2, new Samples());
            var withBridge = new Samples();
            var withFilter = new Samples();
            for (int round = 0; round < 11; round++) {
                LocalScenario.firstCommands(bridge, 1, withBridge);
                LocalScenario.firstCommands(filtered, 1, withFilter);
            }
            report.figure("First command of a conversation in image:, bridge", withBridge.median(), "ms");
            report.figure("First command of a conversation in image:, filtered", withFilter.median(), "ms");
            report.atMost("Filtered / bridge", withFilter.median() / withBridge.median(), 1);
        }
    }

    private static void reportTimeRatios(Medians times, Report report) {
        report.figure("Filtered / direct", times.filtered() / times.direct(), "");
        report.figure("With a secret / direct", times.withSecret() / times.direct(), "");
    }

    private static void reportRateRatios(Medians times, Report report) {
        report.figure("Filtered rate / direct", times.direct() / times.filtered(), "");
        report.figure("Rate with a secret / direct", times.direct() / times.withSecret(), "");
    }

    private static Sandboxes openFiltered(String mode, Path directory, HttpsServer server) {
        ObjectNode settings = JsonMapper.shared().createObjectNode();
        ObjectNode egress =
                settings.putObject("sandbox").put("network", "filtered").putObject("egress");
        egress.put("caFile", server.caFile().toString());
        for (String host : List.of(HttpsServer.OPEN_HOST, HttpsServer.SECRET_HOST)) {
            egress.withArrayProperty("allow").add(host);
            egress.withObjectProperty("hosts").put(host, "127.0.0.1:" + server.port());
        }
        PrivateFiles.write(
                directory.resolve("state/settings.json"), settings.toString().getBytes(UTF_8));
        return Tools.sandboxes(mode, directory).open();
    }
}
