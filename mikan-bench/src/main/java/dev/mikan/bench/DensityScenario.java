package dev.mikan.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One {@code mikan serve} with 1,000 running sandboxes in {@code local}. */
final class DensityScenario implements Scenario {
    private static final int RUNNING = 1000;

    @Override
    public List<String> rigs() {
        return List.of();
    }

    @Override
    public void run(Path scratch, Report report) throws Exception {
        for (String network : List.of("bridge", "filtered")) {
            System.out.println("-- " + network);
            long before = usedBytes();
            String settings = "{\"sandbox\": {\"maxRunning\": " + RUNNING + ", \"network\": \"" + network + "\"}}";
            try (var server = new Server("local", scratch.resolve(network), settings)) {
                for (int n = 0; n < RUNNING; n++) {
                    server.run("c" + n, "echo " + n + " > /tmp/own");
                    // A conversation's second command opens its second shell.
                    server.run("c" + n, "true");
                }
                for (int n = 0; n < RUNNING; n++) {
                    Tools.check(server.run("c" + n, "cat /tmp/own").equals(n + "\n"), "c" + n + " was restarted");
                }
                report.atMost("Threads of mikan, without the virtual ones", (double) server.status("Threads"), 99);
                report.figure("mikan's resident memory", server.status("VmRSS") * 1024 / 1e6, "MB");
                report.atMost(
                        "All memory taken, with mikan's and the kernel's, MB each",
                        (usedBytes() - before) / 1e6 / RUNNING,
                        3);
            }
            // The kernel frees namespaces in the background.
            Thread.sleep(10_000);
        }
    }

    /** All of the machine's memory that is neither free nor a cache of files. */
    private static long usedBytes() throws IOException {
        String info = Files.readString(Path.of("/proc/meminfo"));
        return field(info, "MemTotal")
                - field(info, "MemFree")
                - field(info, "Active(file)")
                - field(info, "Inactive(file)");
    }

    private static long field(String info, String name) {
        Matcher value =
                Pattern.compile("(?m)^" + Pattern.quote(name) + ":\\s*(\\d+)").matcher(info);
        Tools.check(value.find(), name + " is not in /proc/meminfo");
        return Long.parseLong(value.group(1)) * 1024;
    }
}
