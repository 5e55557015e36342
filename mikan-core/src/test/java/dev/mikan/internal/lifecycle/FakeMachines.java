package dev.mikan.internal.lifecycle;

import dev.mikan.Limits;
import dev.mikan.Usage;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** An engine in memory, which notes the calls that it gets. A machine drifts when its network differs from the spec's. */
final class FakeMachines implements Machines {
    final List<String> calls = new CopyOnWriteArrayList<>();

    /** Hears of each call before it takes effect, and may throw or block. */
    volatile Consumer<String> during = call -> {};

    private final Map<String, Machine> machines = new ConcurrentHashMap<>();
    private final Map<String, Network> networks = new ConcurrentHashMap<>();
    private final AtomicInteger runs = new AtomicInteger();

    private void note(String call) {
        calls.add(call);
        during.accept(call);
    }

    @Override
    public Optional<Machine> find(String key) {
        note("find " + key);
        return Optional.ofNullable(machines.get(key));
    }

    @Override
    public List<Machine> list() {
        note("list");
        return List.copyOf(machines.values());
    }

    @Override
    public Machine start(MachineSpec spec) {
        note("start " + spec.placement().key());
        return run(spec);
    }

    private Machine run(MachineSpec spec) {
        String key = spec.placement().key();
        networks.put(key, spec.network());
        machines.put(key, new Machine(key, key, true, "run" + runs.incrementAndGet(), spec.limits()));
        return machines.get(key);
    }

    @Override
    public Optional<Drift> drift(Machine machine, MachineSpec spec) {
        return networks.get(machine.key()) == spec.network()
                ? Optional.empty()
                : Optional.of(new Drift("its network changed", spec.network() == Network.NONE));
    }

    @Override
    public Machine replace(Machine old, MachineSpec spec) {
        note("replace " + old.key());
        return run(spec);
    }

    @Override
    public Machine resize(Machine machine, Limits limits) {
        note("resize " + machine.key());
        return machines.compute(machine.key(), (key, old) -> new Machine(key, key, true, old.run(), limits));
    }

    @Override
    public void stop(String key) {
        note("stop " + key);
        machines.computeIfPresent(key, (unused, old) -> new Machine(key, key, false, "", Limits.NONE));
    }

    @Override
    public void remove(String key, boolean purge) {
        note("remove " + key);
        machines.remove(key);
    }

    @Override
    public Limits capacity() {
        return Limits.NONE.withCpus(4);
    }

    @Override
    public Optional<Usage> usage(Machine machine) {
        return Optional.empty();
    }
}
