package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.bench.Ledger.Breach;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** One conversation of the soak test. It picks work at random, and asks that a fault explain each failure. */
final class SoakConversation {
    private interface Step {
        void take() throws IOException, InterruptedException;
    }

    /** @param weight how often it is picked, beside the others */
    private record Choice(int weight, Step step) {}

    private final SoakClient client;
    private final Ledger ledger;
    private final Random random;
    private final boolean filtered;
    private final SoakCommands commands;
    private final SoakFiles files;
    private final SoakStreams streams;
    private final List<Choice> choices;

    /** Whether it may be half purged or half set up. Nothing else is done until a purge and the set-up succeed. */
    private boolean mustPurge = true;

    /** @param filtered whether its network is; otherwise it gets the template {@code bridge} */
    SoakConversation(
            SoakClient client, SoakHosts hosts, Ledger ledger, boolean filtered, boolean hasLimits, long seed) {
        this.client = client;
        this.ledger = ledger;
        this.random = new Random(seed);
        this.filtered = filtered;
        this.commands = new SoakCommands(client, ledger, random);
        this.files = new SoakFiles(client, random);
        this.streams = new SoakStreams(client, hosts, filtered);
        this.choices = List.of(
                new Choice(240, commands::command),
                new Choice(60, commands::pipe),
                new Choice(30, commands::cancel),
                new Choice(30, commands::rotateSecret),
                new Choice(hasLimits ? 20 : 0, commands::boost),
                new Choice(100, files::append),
                new Choice(80, files::upload),
                new Choice(80, files::download),
                new Choice(100, files::editShared),
                new Choice(6, files::goBack),
                new Choice(80, streams::useBoundSecret),
                new Choice(20, streams::rotateBoundSecret),
                new Choice(30, streams::terminal),
                new Choice(30, streams::preview),
                new Choice(3, this::purge));
    }

    String id() {
        return client.id();
    }

    void step() throws InterruptedException {
        Instant start = Instant.now();
        try {
            (mustPurge ? (Step) this::purge : pick()).take();
        } catch (IOException e) {
            if (ledger.disturbedSince(id(), start)) {
                ledger.count("Reported as failed or lost during a fault");
            } else {
                ledger.breach(Breach.UNEXPLAINED, id() + " " + e);
            }
        }
        Thread.sleep(random.nextInt(400));
    }

    private Step pick() {
        int left = random.nextInt(choices.stream().mapToInt(Choice::weight).sum());
        for (Choice choice : choices) {
            left -= choice.weight();
            if (left < 0) {
                return choice.step();
            }
        }
        throw new IllegalStateException("the weights changed");
    }

    /** Checks all that was acknowledged, before it goes; then that nothing is left; and begins again. */
    private void purge() throws IOException, InterruptedException {
        if (!mustPurge) {
            files.audit();
        }
        mustPurge = true;
        client.send("DELETE", "?purge=true", new byte[0]);
        files.forget();
        if (!filtered) {
            client.send("PUT", "/template", Server.json(Map.of("name", "bridge")));
        }
        String left = client.run("ls -A; ls -A ~; printf %s \"$SECRET$TOKEN\"");
        client.expect(left.isEmpty(), Breach.WRONG_RESULT, "a purge left " + left);
        client.send("PUT", "/files?path=log", "\n".getBytes(UTF_8));
        commands.rotateSecret();
        streams.rotateBoundSecret();
        mustPurge = false;
        ledger.count("Purges");
    }

    /** Checks all that was ever acknowledged, and stops the sandbox. */
    void auditAndStop() throws IOException, InterruptedException {
        if (mustPurge) {
            purge();
        }
        files.audit();
        client.send("POST", "/stop", new byte[0]);
    }
}
