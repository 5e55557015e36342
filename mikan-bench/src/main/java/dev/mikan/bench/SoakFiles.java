package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.bench.Ledger.Breach;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** The soak test's writes, transfers, edits of shared files and snapshots. No acknowledged write may be lost. */
final class SoakFiles {
    /** In the workspace. Each has the line {@code ID=NUMBER;} for every conversation, which only that one edits. */
    static final List<String> SHARED = List.of("MEMORY.md", "skills/shared.txt");

    private static final List<String> PLACES = List.of("a.bin", "deep/b.bin", "~/c.bin");

    private final SoakClient client;
    private final Random random;

    /** What each place may hold: the last acknowledged content, and those sent since whose fate is unknown. */
    private final Map<String, Set<String>> hashes = new HashMap<>();

    /** The same for its line of each shared file. */
    private final Map<String, Set<String>> sharedLines = new HashMap<>();

    private final Set<String> appended = new HashSet<>();

    SoakFiles(SoakClient client, Random random) {
        this.client = client;
        this.random = random;
        SHARED.forEach(name -> sharedLines.put(name, new HashSet<>(Set.of(client.id() + "=0;"))));
    }

    /** After a purge. */
    void forget() {
        hashes.clear();
        appended.clear();
    }

    void audit() throws IOException, InterruptedException {
        for (String place : PLACES) {
            download(place);
        }
        for (String name : SHARED) {
            var unused = ownLine(name);
        }
        List<String> log =
                client.run("cat log").lines().filter(line -> line.endsWith(">")).toList();
        var distinct = new HashSet<>(log);
        client.expect(distinct.size() == log.size(), Breach.REPEATED, "the log has a line twice");
        client.expect(distinct.containsAll(appended), Breach.LOST_WRITE, "the log lacks a line");
    }

    void append() throws IOException, InterruptedException {
        String line = client.mark();
        // A full disk may have cut the last line short.
        var unused = client.run("printf '\\n%s\\n' '" + line + "' >> log");
        appended.add(line);
        client.count("Commands");
    }

    void upload() throws IOException, InterruptedException {
        String place = PLACES.get(random.nextInt(PLACES.size()));
        var content = new byte[1 + random.nextInt(1_500_000)];
        random.nextBytes(content);
        String hash = Hex.sha256(content);
        hashes.getOrDefault(place, new HashSet<>()).add(hash);
        client.send("PUT", "/files?path=" + place, content);
        hashes.put(place, new HashSet<>(Set.of(hash)));
        client.count("Transfers");
    }

    void download() throws IOException, InterruptedException {
        download(PLACES.get(random.nextInt(PLACES.size())));
    }

    private void download(String place) throws IOException, InterruptedException {
        Set<String> possible = hashes.get(place);
        if (possible != null) {
            client.expect(
                    possible.contains(Hex.sha256(client.get("/files?path=" + place))),
                    Breach.LOST_WRITE,
                    place + " holds something else");
            client.count("Transfers");
        }
    }

    void editShared() throws IOException, InterruptedException {
        String name = SHARED.get(random.nextInt(SHARED.size()));
        String before = ownLine(name);
        String after = client.id() + "=" + (1 + client.next()) + ";";
        Set<String> possible = requireNonNull(sharedLines.get(name));
        possible.add(after);
        var unused =
                client.call("POST", "/edit", Map.of("path", "/workspace/" + name, "oldText", before, "newText", after));
        possible.retainAll(Set.of(after));
        client.count("Edits of a shared file");
    }

    private String ownLine(String name) throws IOException, InterruptedException {
        String text = new String(client.get("/files?path=/workspace/" + name), UTF_8);
        List<String> own =
                text.lines().filter(line -> line.startsWith(client.id() + "=")).toList();
        client.expect(
                own.size() == 1 && requireNonNull(sharedLines.get(name)).contains(own.getFirst()),
                Breach.LOST_WRITE,
                name + " holds " + own + ", and not one of " + sharedLines.get(name));
        client.expect(text.matches("([a-z]+\\d+=\\d+;\n)+"), Breach.WRONG_RESULT, name + " is torn: " + text);
        return own.isEmpty() ? "none" : own.getFirst();
    }

    /** Takes a snapshot, changes two files and restores. All else is the same in both states, whichever a fault leaves. */
    void goBack() throws IOException, InterruptedException {
        for (JsonNode old : client.call("GET", "/snapshots", Map.of())) {
            client.send("DELETE", "/snapshots/" + old.path("name").asString(), new byte[0]);
        }
        String saved = client.mark();
        var unused = client.run("echo '" + saved + "' > state && cp state ~/state");
        client.send("POST", "/snapshots", Server.json(Map.of("name", "saved")));
        unused = client.run("echo '" + client.mark() + "' > state && rm ~/state");
        client.send("POST", "/snapshots/saved/restore", new byte[0]);
        String found = client.run("cat state ~/state 2>&1; :");
        client.expect(found.equals((saved + "\n").repeat(2)), Breach.LOST_WRITE, "a restore gave " + found);
        audit();
        client.count("Snapshots and restores");
    }
}
