package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.bench.Ledger.Breach;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.HostProcesses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One {@code mikan serve} of the soak test, with its conversations and the faults that are its own. */
final class SoakServer {
    private static final int CONVERSATIONS = 10;

    /** Kills about half of the helpers in a sandbox: supervisors, the relay, terminals, ports, and in local the launcher. */
    private static final String KILL_HELPERS = "for p in /proc/[0-9]*; do case $(cat $p/comm) in mikan*|helper*)"
            + " [ $((${p#/proc/} % 2)) = $HALF ] && all=\"$all ${p#/proc/}\";; esac; done; kill -9 $all";

    private final String name;
    private final Path directory;
    private final Server server;
    private final Ledger ledger;
    private final Random random;
    private final List<String> ids;
    private final List<SoakConversation> conversations = new ArrayList<>();

    /** @param name {@code image} or {@code local} */
    SoakServer(String name, Path disk, SoakHosts hosts, Ledger ledger, Random random)
            throws IOException, InterruptedException {
        this.name = name;
        this.directory = disk.resolve(name);
        this.ledger = ledger;
        this.random = random;
        this.ids = IntStream.range(0, CONVERSATIONS).mapToObj(n -> name + n).toList();
        boolean image = name.equals("image");
        Path workspace = directory.resolve("workspace");
        Path tools = workspace.resolve(SoakStreams.TOOLS);
        Tools.run("sh", "-c", GatewayScenario.COPY_CURL + "cp /bin/busybox .", "sh", tools.toString());
        for (String shared : SoakFiles.SHARED) {
            Files.writeString(
                    workspace.resolve(shared),
                    ids.stream().map(id -> id + "=0;\n").collect(Collectors.joining()));
        }
        var settings =
                new HashMap<String, Object>(Map.of("network", "filtered", "egress", hosts.egress(), "spares", 1));
        if (image) {
            settings.put("memory", String.valueOf(SoakCommands.MEMORY));
            settings.put("boost", Map.of("memory", String.valueOf(SoakCommands.BOOSTED_MEMORY)));
            settings.put("templates", Map.of("bridge", Map.of("network", "bridge")));
        }
        this.server = new Server(
                image ? "image:" + Tools.BUSYBOX : name,
                directory,
                new String(Server.json(Map.of("sandbox", settings)), UTF_8));
        for (int n = 0; n < CONVERSATIONS; n++) {
            var client = new SoakClient(ids.get(n), server, ledger);
            conversations.add(
                    new SoakConversation(client, hosts, ledger, !image || n % 3 != 0, image, random.nextLong()));
        }
    }

    String name() {
        return name;
    }

    List<String> ids() {
        return ids;
    }

    List<SoakConversation> conversations() {
        return conversations;
    }

    void crash() throws Exception {
        ledger.fault("mikan killed", ids, server::crash);
    }

    /** From inside one sandbox. */
    void killHelpers() throws Exception {
        String id = ids.get(random.nextInt(ids.size()));
        Map<String, ?> command =
                Map.of("command", KILL_HELPERS, "env", Map.of("HALF", String.valueOf(random.nextInt(2))));
        ledger.fault("helpers killed in a sandbox", List.of(id), () -> {
            try {
                var unused = server.call("POST", Server.conversation(id) + "/exec", command);
            } catch (Server.Refused e) {
                // It was being purged or restored.
            }
        });
    }

    /** In {@code local}: one relay, or the launcher from which all sandboxes hang. */
    void killHelperOnHost() throws Exception {
        String subcommand = random.nextInt(3) == 0 ? "\0launch\0.mikan" : "\0relay\0";
        ledger.fault(
                "helper killed on the host",
                ids,
                () -> ProcessHandle.of(server.pid())
                        .orElseThrow()
                        .descendants()
                        .filter(process ->
                                HostProcesses.read(process.pid(), "cmdline").contains(subcommand))
                        .findAny()
                        .ifPresent(ProcessHandle::destroyForcibly));
    }

    /** In {@code image:}. The container may be stopped at that moment, and then there is nothing to kill. */
    void killContainer() throws Exception {
        String id = ids.get(random.nextInt(ids.size()));
        boolean remove = random.nextBoolean();
        ledger.fault(
                remove ? "container removed" : "container killed",
                List.of(id),
                () -> new ProcessBuilder(
                                remove
                                        ? List.of("docker", "rm", "-f", "mikan-sandbox-" + id)
                                        : List.of("docker", "kill", "mikan-sandbox-" + id))
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start()
                        .waitFor());
    }

    /** Checks all that was acknowledged, stops every sandbox, and searches every file but the vaults for bound secrets. */
    void auditAndStop() throws IOException, InterruptedException {
        for (SoakConversation conversation : conversations) {
            conversation.auditAndStop();
        }
        for (String part : List.of("workspace", "state/homes", "state/credentials", "state/snapshots", "state/audit")) {
            for (Path file : files(directory.resolve(part))) {
                if (new String(PrivateFiles.read(file).orElse(new byte[0]), ISO_8859_1)
                        .contains(SoakHosts.SECRET_START)) {
                    ledger.breach(Breach.LEAKED, file + " holds one");
                }
            }
        }
    }

    private static List<Path> files(Path top) throws IOException {
        if (!Files.exists(top)) {
            return List.of();
        }
        try (Stream<Path> all = Files.walk(top)) {
            return all.filter(path -> Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS))
                    .toList();
        }
    }

    Holdings holdings() throws IOException, InterruptedException {
        return Holdings.of(server);
    }

    /** Purges every conversation, ends the server, and returns the files and processes that should have gone with them. */
    List<String> end() throws IOException, InterruptedException {
        for (String id : ids) {
            var unused = server.send("DELETE", Server.conversation(id) + "?purge=true", new byte[0]);
        }
        List<ProcessHandle> processes =
                ProcessHandle.of(server.pid()).orElseThrow().descendants().toList();
        server.close();
        var left = new ArrayList<String>();
        for (String part : List.of("homes", "credentials", "snapshots", "spares", "image/spares", "local")) {
            PrivateFiles.entries(directory.resolve("state").resolve(part)).forEach(path -> left.add(path.toString()));
        }
        PrivateFiles.entries(directory.resolve("workspace")).stream()
                .filter(path -> !path.getFileName().toString().matches("skills|events|\\.?MEMORY\\.md(\\.mounted)?"))
                .forEach(path -> left.add(path.toString()));
        Stream.concat(
                        processes.stream().filter(ProcessHandle::isAlive),
                        ProcessHandle.allProcesses()
                                .filter(process -> HostProcesses.read(process.pid(), "cmdline")
                                        .contains(directory.toString())))
                .forEach(process -> left.add("process " + process.info()));
        return left;
    }
}
