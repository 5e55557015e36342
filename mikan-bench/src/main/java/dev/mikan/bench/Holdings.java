package dev.mikan.bench;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a server holds at one moment.
 *
 * @param threads the virtual ones included
 * @param heap the bytes of its live objects, by class
 */
record Holdings(int threads, int descriptors, Map<String, Long> heap, double residentMb) {
    private static final Pattern HISTOGRAM_ROW = Pattern.compile("(?m)^\\s*\\d+:\\s+\\d+\\s+(\\d+)\\s+(\\S+)");

    static Holdings of(Server server) throws IOException, InterruptedException {
        Path dump = Tools.scratch("threads").resolve("dump.txt");
        jcmd(server, "Thread.dump_to_file", dump.toString());
        int threads = (int) Files.readAllLines(dump).stream()
                .filter(line -> line.startsWith("#"))
                .count();
        var heap = new HashMap<String, Long>();
        for (Matcher row = HISTOGRAM_ROW.matcher(jcmd(server, "GC.class_histogram")); row.find(); ) {
            heap.merge(row.group(2), Long.parseLong(row.group(1)), Long::sum);
        }
        Tools.check(!heap.isEmpty(), "jcmd gave no histogram");
        return new Holdings(
                threads,
                PrivateFiles.entries(Path.of("/proc/" + server.pid() + "/fd")).size(),
                heap,
                server.status("VmRSS") * 1024 / 1e6);
    }

    double liveHeapMb() {
        return heap.values().stream().mapToLong(Long::longValue).sum() / 1e6;
    }

    /** The classes that have gained most since then, with their gain in bytes. */
    List<Map.Entry<String, Long>> gainsSince(Holdings earlier, int most) {
        return heap.entrySet().stream()
                .map(now -> Map.entry(now.getKey(), now.getValue() - earlier.heap.getOrDefault(now.getKey(), 0L)))
                .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
                .limit(most)
                .toList();
    }

    private static String jcmd(Server server, String... command) throws IOException, InterruptedException {
        Stream<String> target = Stream.of(System.getProperty("java.home") + "/bin/jcmd", String.valueOf(server.pid()));
        return Tools.run(Stream.concat(target, Stream.of(command)).toArray(String[]::new));
    }
}
