package dev.mikan.backends.docker;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.guest.GuestSystem;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Opens shells in one container. */
final class ContainerShells implements ShellConnector {
    private static final int KILLED = 137;

    private final Engine engine;
    private final Supplier<Optional<Container>> lastSeen;
    private final Supplier<Optional<Container>> lookUp;
    private final Optional<Path> stateDirectory;

    /** {@code lastSeen} makes no call and may be out of date. {@code lookUp} is asked when it was. */
    ContainerShells(Engine engine, Supplier<Optional<Container>> lastSeen, Supplier<Optional<Container>> lookUp) {
        this(engine, lastSeen, lookUp, Optional.empty());
    }

    /**
     * @param stateDirectory present if mikan made the container. It then has its own PID namespace, {@code sh -s} as its main
     *     process and, unless an earlier release made it, the {@link InstalledHelper}.
     */
    ContainerShells(
            Engine engine,
            Supplier<Optional<Container>> lastSeen,
            Supplier<Optional<Container>> lookUp,
            Optional<Path> stateDirectory) {
        this.stateDirectory = stateDirectory;
        this.engine = engine;
        this.lastSeen = lastSeen;
        this.lookUp = lookUp;
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        try {
            Optional<Container> known = lastSeen.get().filter(Container::running);
            if (known.isPresent()) {
                try {
                    return shell(known.get(), receiver);
                } catch (EngineException e) {
                    if (e.status() == 0) {
                        throw e;
                    }
                }
            }
            Container now = lookUp.get().orElseThrow(() -> new IOException("its container is gone."));
            if (now.state().equals("paused")) {
                throw new MikanException(
                        MikanException.Kind.UNAVAILABLE,
                        "The container " + now.name() + " is paused. Run: " + engine.tool() + " unpause " + now.name());
            }
            if (!now.running()) {
                throw new IOException("the container " + now.name() + " exited with " + now.exitCode()
                        + ". Check that its image suits this machine, and that its main process keeps running.");
            }
            return shell(now, receiver);
        } catch (EngineException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    private Channel shell(Container container, Receiver receiver) throws IOException {
        boolean shared = MountAccess.of(container) instanceof MountAccess.ThroughGroup;
        String exec =
                engine.createExec(container.id(), shared ? List.of("sh", "-c", "umask 002; exec sh") : List.of("sh"));
        Channel shell = engine.startExec(exec, receiver);
        return stateDirectory.isPresent()
                ? new SupervisorChannel(GuestSystem.prepare(shell), engine, container.id(), exec)
                : shell;
    }

    @Override
    public boolean hasOwnCgroup() {
        return true;
    }

    @Override
    public Optional<Resumer> resumer() {
        return stateDirectory.map(unused -> new ContainerResumer(engine, lastSeen, this));
    }

    @Override
    public Optional<String> helperPath() {
        return stateDirectory.flatMap(InstalledHelper::install).map(unused -> InstalledHelper.GUEST_PATH);
    }

    @Override
    public Outcome explainLoss(String reason) {
        // The engine may be what went away, and the caller must not wait on it.
        boolean memory = CompletableFuture.supplyAsync(this::diedOfMemory, Thread::startVirtualThread)
                .exceptionally(failure -> false)
                .completeOnTimeout(false, 1, TimeUnit.SECONDS)
                .join();
        return memory ? new Outcome.OutOfMemory() : new Outcome.Lost(reason);
    }

    private boolean diedOfMemory() {
        return lastSeen.get()
                .flatMap(known -> Container.inspect(engine, known.id()))
                .filter(now -> !now.running() && now.oomKilled() && now.exitCode() == KILLED)
                .filter(this::justRanOut)
                .isPresent();
    }

    /** Docker's flag stays set from any earlier kill in the same run, so its log of events must agree. */
    private boolean justRanOut(Container container) {
        if (engine.podman()) {
            return true;
        }
        Instant now = Instant.now();
        String query = "/events?since=" + timestamp(now.minusSeconds(2)) + "&until=" + timestamp(now) + "&"
                + Engine.filters(Map.of("container", List.of(container.id()), "event", List.of("oom")));
        return engine.download(query, events -> events.read() >= 0).orElse(false);
    }

    private static String timestamp(Instant time) {
        return BigDecimal.valueOf(time.toEpochMilli(), 3).toPlainString();
    }
}
