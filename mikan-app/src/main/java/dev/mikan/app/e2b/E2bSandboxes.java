package dev.mikan.app.e2b;

import com.sun.management.OperatingSystemMXBean;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.e2b.SandboxRecord.State;
import dev.mikan.internal.util.Text;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The sandboxes and snapshots that were made through E2B's API. No other conversation can be reached from here. */
final class E2bSandboxes {
    private final Sandboxes sandboxes;
    private final RecordFiles files;
    private final Map<String, E2bSandbox> byId = new ConcurrentHashMap<>();

    E2bSandboxes(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
        this.files = new RecordFiles(sandboxes.stateDirectory());
        files.readAll().forEach(record -> byId.put(record.id(), open(record)));
    }

    private E2bSandbox open(SandboxRecord record) {
        return new E2bSandbox(record, sandboxes.conversation(record.conversation()), files);
    }

    /** Also those that have ended and are not purged yet. */
    Collection<E2bSandbox> all() {
        return byId.values();
    }

    /** Also one that has ended and is not purged yet, but no snapshot. */
    Optional<E2bSandbox> findAny(String id) {
        return Optional.ofNullable(byId.get(id))
                .filter(found -> found.record().snapshot().isEmpty());
    }

    Optional<E2bSandbox> find(String id) {
        return findAny(id).filter(found -> !found.record().hasEnded());
    }

    Optional<E2bSandbox> findByToken(Predicate<String> matches) {
        return records(false)
                .filter(record -> matches.test(record.token()))
                .findFirst()
                .flatMap(record -> find(record.id()));
    }

    /** The records of the sandboxes or of the snapshots. */
    Stream<SandboxRecord> records(boolean snapshots) {
        return all().stream()
                .map(E2bSandbox::record)
                .filter(record -> !record.hasEnded() && record.snapshot().isPresent() == snapshots);
    }

    /** The newest first. There are several only until a snapshot has replaced the last one of its name. */
    List<E2bSandbox> findSnapshots(String snapshotId) {
        return records(true)
                .filter(record -> record.snapshotId().equals(snapshotId))
                .sorted(Comparator.comparingLong(SandboxRecord::started).reversed())
                .flatMap(record -> Stream.ofNullable(byId.get(record.id())))
                .toList();
    }

    boolean isTemplate(String name) {
        return name.equals(SandboxSpec.DEFAULT_TEMPLATE)
                || sandboxes.templates().contains(name);
    }

    E2bSandbox create(Call call, SandboxSpec spec, Duration lifetime, String idempotencyKey) {
        String template = spec.template();
        if (isTemplate(template)) {
            return make(SandboxRecord.fresh(spec, idempotencyKey, Optional.empty()), Optional.of(lifetime), made -> {
                if (!template.equals(SandboxSpec.DEFAULT_TEMPLATE)) {
                    made.setTemplate(template);
                }
            });
        }
        E2bSandbox snapshot = findSnapshots(template).stream().findFirst().orElseThrow(() -> noSuchTemplate(template));
        SandboxRecord record =
                SandboxRecord.fresh(spec.over(snapshot.record().spec()), idempotencyKey, Optional.empty());
        return make(record, Optional.of(lifetime), copyOf(snapshot, call));
    }

    private E2bError noSuchTemplate(String name) {
        return new E2bError(
                Code.NOT_FOUND,
                "There is no template or snapshot " + Text.quoted(name) + ". Choose one of "
                        + Stream.concat(Stream.of(SandboxSpec.DEFAULT_TEMPLATE), sandboxes.templates().stream())
                                .collect(Collectors.joining(", "))
                        + ", or have the operator add it to sandbox.templates.");
    }

    E2bSandbox fork(Call call, E2bSandbox original, Duration lifetime) {
        SandboxRecord record = SandboxRecord.fresh(original.record().spec(), "", Optional.empty());
        return make(record, Optional.of(lifetime), copyOf(original, call));
    }

    /** A snapshot is a conversation of its own, so it outlives its sandbox. It replaces an earlier one of the same name. */
    E2bSandbox snapshot(Call call, E2bSandbox original, String name) {
        var origin = new SandboxRecord.SnapshotOf(original.record().id(), name);
        SandboxRecord record = SandboxRecord.fresh(original.record().spec(), "", Optional.of(origin));
        E2bSandbox made = make(record, Optional.empty(), copyOf(original, call));
        findSnapshots(record.snapshotId()).stream().skip(1).forEach(this::kill);
        return made;
    }

    private static Consumer<Sandbox> copyOf(E2bSandbox original, Call call) {
        return made -> {
            original.enter(call);
            try {
                var unused = original.sandbox().snapshots().fork(made.id().value());
            } finally {
                original.leave(call);
            }
        };
    }

    /**
     * The record is stored before the conversation exists, and is {@link State#UNFINISHED} until all is in place. So a crash
     * leaves neither a conversation that nobody knows of, nor a sandbox that lacks its network limit.
     *
     * @param lifetime empty for a snapshot, which is not started
     */
    private E2bSandbox make(SandboxRecord record, Optional<Duration> lifetime, Consumer<Sandbox> fill) {
        E2bSandbox made = open(record);
        made.store(record);
        try {
            Sandbox sandbox = sandboxes.createTemporary(made.sandbox().id());
            fill.accept(sandbox);
            record.spec().network().applyTo(sandbox.egress());
            if (lifetime.isEmpty()) {
                made.store(record.withState(State.PAUSED, record.ends()));
            } else {
                if (!record.spec().env().isEmpty()) {
                    // In the vault, so that their values are masked in the audit log.
                    sandbox.vault().putEnv(record.spec().env());
                }
                sandbox.warm();
                made.store(record.withSize(sizeOf(sandbox.status().limits()))
                        .withState(State.RUNNING, E2bSandbox.endOf(lifetime.get())));
            }
        } catch (RuntimeException e) {
            discard(made);
            throw e;
        }
        byId.put(record.id(), made);
        return made;
    }

    private void discard(E2bSandbox unfinished) {
        try {
            unfinished.kill();
        } catch (MikanException e) {
            // The timer tries again, and reports it.
            byId.put(unfinished.record().id(), unfinished);
        }
    }

    private static SandboxRecord.Size sizeOf(Limits limits) {
        var host = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        return new SandboxRecord.Size(
                (int) Math.ceil(limits.cpus().orElseGet(host::getAvailableProcessors)),
                limits.memoryBytes().orElseGet(host::getTotalMemorySize));
    }

    void kill(E2bSandbox sandbox) {
        sandbox.kill();
        forget(sandbox);
    }

    void forget(E2bSandbox purged) {
        byId.remove(purged.record().id());
    }
}
