package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.DiskUse;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.StoredDiskUse.Measurement;
import dev.mikan.internal.store.state.TreeSize;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Measures a conversation's disk, and stores the result. It takes no lease and starts no sandbox. A part that cannot be
 * measured keeps its last figure.
 */
final class DiskMeter {
    private interface Size {
        long bytes() throws IOException;
    }

    private final Services services;
    private final Conversation conversation;
    private final Consumer<String> faults;
    private boolean complete = true;

    private DiskMeter(Services services, Conversation conversation, Consumer<String> faults) {
        this.services = services;
        this.conversation = conversation;
        this.faults = faults;
    }

    /** A measurement that began after this call. Callers that come during another share the next one. */
    static DiskUse measure(Services services, Conversation conversation, Consumer<String> faults) {
        Instant asked = services.clock().instant();
        return services.store()
                .locks()
                .call(
                        "disk:" + conversation.key(),
                        () -> conversation
                                .diskUse()
                                .read()
                                .filter(use -> use.measured().isAfter(asked)
                                        && !use.measured()
                                                .isAfter(services.clock().instant()))
                                .orElseGet(new DiskMeter(services, conversation, faults)::measureAndStore));
    }

    private DiskUse measureAndStore() {
        Instant start = services.clock().instant().truncatedTo(ChronoUnit.MILLIS);
        DiskUse last = conversation.diskUse().read().orElse(new DiskUse(0, 0, 0, 0, start));
        Placement placement = conversation.placement();
        Optional<Machines> machines = services.backend().machines();
        boolean running = machines.map(this::mayBeRunning)
                .orElseGet(() -> !conversation.startedJobs().read().isEmpty());

        long directory = last.directoryBytes();
        long home = last.homeBytes();
        if (machines.isEmpty() || services.can(Capability.WORKSPACE_MOUNT)) {
            Optional<Path> own = services.workspace().map(found -> found.root().resolve(placement.directoryName()));
            if (own.isPresent()) {
                directory = part("directory", directory, () -> TreeSize.of(own.get()));
            }
            home = part("home", home, () -> TreeSize.of(placement.home()));
        } else if (running) {
            String own = Command.quote(services.backend().layout(placement).workingDirectory());
            try (Runner runner = services.backend().runner(placement)) {
                directory = part("directory", directory, () -> inGuest(runner, own));
                home = part("home", home, () -> inGuest(runner, "\"$HOME\""));
            }
        }
        Path saved = services.store().state().snapshots(conversation.key());
        long snapshots = part(
                "snapshots",
                last.snapshotBytes(),
                () -> TreeSize.of(saved)
                        + machines.flatMap(Machines::savedSystems)
                                .map(systems -> systems.bytes(conversation.key()))
                                .orElse(0L));
        long system = part(
                "system",
                last.systemBytes(),
                () -> machines.map(all -> all.systemBytes(conversation.key())).orElse(0L));

        var use = new DiskUse(directory, home, snapshots, system, start);
        store(new Measurement(use, complete && !running));
        return use;
    }

    private boolean mayBeRunning(Machines machines) {
        try {
            return services.lifecycle().isRunning(conversation)
                    || machines.runningElsewhere().contains(conversation.key());
        } catch (MikanException e) {
            // What is on the host can be measured while the engine is down.
            return true;
        }
    }

    private long part(String name, long last, Size size) {
        try {
            return size.bytes();
        } catch (IOException | MikanException e) {
            complete = false;
            faults.accept("Could not measure the " + name + " of " + conversation.key() + ", so its last size stands: "
                    + Text.reason(e));
            return last;
        }
    }

    private static long inGuest(Runner runner, String quotedPath) throws IOException {
        var answer = new BoundedBuffer("Its du gave too long an answer.");
        var unused = Guest.scriptsAtRoot(runner)
                .run(Command.of("du -sk " + quotedPath + " 2>/dev/null").withTimeout(TreeSize.TIMEOUT), answer);
        return TreeSize.parse(answer.text()).orElseThrow(() -> new IOException("du in the sandbox gave no size"));
    }

    private void store(Measurement measurement) {
        try {
            conversation.diskUse().write(measurement);
            // A purge may have come meanwhile.
            if (!conversation.isListed()) {
                conversation.diskUse().delete();
            }
        } catch (MikanException e) {
            if (conversation.isListed()) {
                faults.accept(Text.reason(e));
            }
        }
    }
}
