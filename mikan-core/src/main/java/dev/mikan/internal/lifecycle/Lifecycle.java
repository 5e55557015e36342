package dev.mikan.internal.lifecycle;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxStatus;
import dev.mikan.SandboxStatus.State;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.NamedLocks.Held;
import dev.mikan.spi.Machine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Starts, changes and stops the machines of one back end. The calling threads must not be interrupted. */
public final class Lifecycle {
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(1);

    /** All that decides what a machine should be, as far as it can be known without asking the engine. */
    private record Wish(Settings settings, Optional<WorkspaceMount> mount, Facts.Run run, String sources) {}

    private final Site site;
    private final Leases leases;
    private final Vacancies vacancies;
    private final Provisioner provisioner;

    /** By key, the wish that the machine was last seen to meet. */
    private final Map<String, Wish> met = new ConcurrentHashMap<>();

    public Lifecycle(Site site) {
        this.site = site;
        this.leases = new Leases(site.locks());
        this.vacancies = new Vacancies(site, leases);
        this.provisioner = new Provisioner(site, leases, vacancies);
    }

    /**
     * Makes the machine run as it should, and keeps it from being stopped or replaced until the lease is closed. While
     * nothing has changed and a shell has stayed open, this asks no engine and writes nothing to disk.
     */
    public Held lease(Tenant tenant) {
        String key = tenant.conversation().key();
        syncMemory(tenant);
        Held lease = leases.share(key);
        try {
            if (isWarm(tenant)) {
                return withMemorySync(lease, tenant);
            }
        } catch (RuntimeException e) {
            lease.close();
            throw e;
        }
        lease.close();
        try (Held transition = leases.transition(key)) {
            if (!isWarm(tenant)) {
                var unused = provide(tenant);
            }
            return withMemorySync(leases.share(key), tenant);
        }
    }

    /** Limits that an agent asks for, within {@code sandbox.max}. */
    public SandboxStatus request(Tenant tenant, @Nullable String cpus, @Nullable String memory) {
        return override(
                tenant,
                LimitRules.request(
                        cpus, memory, site.settings().get(), site.machines().capacity()),
                false);
    }

    public SandboxStatus boost(Tenant tenant) {
        Limits boost = site.settings().get().boost();
        if (boost.equals(Limits.NONE)) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "No boost is configured. Set sandbox.boost.cpus or sandbox.boost.memory in settings.json.");
        }
        return override(tenant, boost, true);
    }

    public void stop(Tenant tenant) {
        whileVacant(tenant, "stop", () -> {
            if (find(tenant.conversation()).filter(Machine::running).isPresent()) {
                vacancies.stop(tenant, "it was asked for");
            } else {
                site.machines().tidy(tenant.conversation().key());
            }
        });
    }

    /** Removes the machine. With {@code purge}, that runs too, before anything can start the machine again. */
    public void remove(Tenant tenant, Optional<Runnable> purge) {
        whileVacant(tenant, "remove", () -> {
            boolean existed = find(tenant.conversation()).isPresent();
            tenant.disconnect();
            site.machines().remove(tenant.conversation().key(), purge.isPresent());
            purge.ifPresent(Runnable::run);
            if (existed || purge.isPresent()) {
                site.report(tenant, Event.Transition.REMOVED, purge.isPresent() ? "it was purged" : "it was asked for");
            }
        });
    }

    public Optional<Machine> find(Conversation conversation) {
        return site.machines().find(conversation.key());
    }

    public SandboxStatus status(Conversation conversation, Optional<Machine> machine) {
        Settings settings = site.settings().get();
        Optional<Machine> running = machine.filter(Machine::running);
        Facts.Run run =
                running.map(found -> Provisioner.run(conversation, found)).orElse(Facts.Run.NONE);
        return new SandboxStatus(
                conversation.id(),
                conversation.key(),
                running.isPresent() ? State.RUNNING : machine.isPresent() ? State.STOPPED : State.ABSENT,
                running.map(Machine::limits).orElseGet(() -> provisioner.limits(Limits.NONE, settings, unused -> {})),
                run.boosted(),
                run.id().isEmpty() ? Provisioner.mount(conversation.facts(), settings) : run.mount(),
                conversation.lastUse());
    }

    /**
     * Stops the idle machines, clears leftovers, and notices what only the engine knows, such as a tag that moved. One
     * machine's fault is a warning, and does not keep the rest from their turn.
     */
    public List<ConversationId> sweep() {
        Duration idle = site.settings().get().idleTimeout();
        var stopped = new ArrayList<ConversationId>();
        for (String key : site.machines().runningKeys()) {
            guarded(
                    key,
                    () -> site.conversations().byKey(key).ifPresent(conversation -> {
                        if (vacancies.stopIfIdle(conversation, idle, "it was idle")) {
                            stopped.add(conversation.id());
                        } else if (met.containsKey(key)) {
                            ifUndisturbed(key, () -> review(site.tenants().apply(conversation)));
                        }
                    }));
        }
        site.machines()
                .untidy()
                .forEach(key -> guarded(
                        key, () -> ifUndisturbed(key, () -> site.machines().tidy(key))));
        return stopped;
    }

    private void review(Tenant tenant) {
        if (find(tenant.conversation())
                .filter(machine -> provisioner.isCurrent(tenant, machine))
                .isEmpty()) {
            met.remove(tenant.conversation().key());
        }
    }

    private void ifUndisturbed(String key, Runnable work) {
        try (Held transition = leases.tryTransition(key).orElse(null)) {
            if (transition != null) {
                work.run();
            }
        }
    }

    private void guarded(String key, Runnable work) {
        try {
            work.run();
        } catch (MikanException e) {
            site.events().accept(new Event.Warning("Could not look after the sandbox " + key + ". " + e.getMessage()));
        }
    }

    private boolean isWarm(Tenant tenant) {
        return tenant.runner().connected()
                && wish(tenant, site.settings().get())
                        .equals(met.get(tenant.conversation().key()));
    }

    private Wish wish(Tenant tenant, Settings settings) {
        Facts facts = tenant.conversation().facts();
        return new Wish(settings, facts.mount(), facts.run(), provisioner.sources(tenant.conversation()));
    }

    private Machine provide(Tenant tenant) {
        Conversation conversation = tenant.conversation();
        met.remove(conversation.key());
        // Taken before, so that a change which comes meanwhile is seen by the next command.
        Wish before = wish(tenant, site.settings().get());
        conversation.touch(site.clock().instant());
        Provisioner.Provided provided = provisioner.provide(tenant);
        conversation.touch(site.clock().instant());
        tenant.runner().warm();
        if (provided.complete()) {
            Facts.Run run = conversation.facts().run();
            met.put(conversation.key(), new Wish(before.settings(), before.mount(), run, run.sources()));
        }
        return provided.machine();
    }

    private SandboxStatus override(Tenant tenant, Limits asked, boolean boost) {
        Conversation conversation = tenant.conversation();
        try (Held transition = leases.transition(conversation.key())) {
            Machine machine = provide(tenant);
            Facts.Run run = Provisioner.run(conversation, machine);
            Limits override = asked.or(run.override());
            // If the record cannot be written, or mikan dies first, the next use takes the limits back.
            met.remove(conversation.key());
            Machine resized = site.machines()
                    .resize(
                            machine,
                            provisioner.limits(override, site.settings().get(), tenant::notice));
            conversation.update(
                    facts -> facts.withRun(new Facts.Run(resized.run(), run.mount(), run.sources(), override, boost)));
            site.events()
                    .accept(new Event.LimitsChanged(conversation.id(), boost ? "boost" : "request", resized.limits()));
            return status(conversation, Optional.of(resized));
        }
    }

    private void whileVacant(Tenant tenant, String verb, Runnable work) {
        String key = tenant.conversation().key();
        try (Held transition = leases.transition(key);
                Held vacant = leases.tryVacate(key, STOP_PATIENCE)
                        .orElseThrow(() -> new MikanException(
                                Kind.CONFLICT,
                                "Cannot " + verb + " the sandbox " + key
                                        + " while a command runs in it. Cancel that, or wait for it."))) {
            met.remove(key);
            work.run();
        }
    }

    private void syncMemory(Tenant tenant) {
        site.mountedWorkspace().ifPresent(workspace -> workspace.syncMemory(tenant::notice));
    }

    /** Also syncs at the end, so that a write which raced with the host's is reported with its own command. */
    private Held withMemorySync(Held lease, Tenant tenant) {
        return () -> {
            try (lease) {
                guarded(tenant.conversation().key(), () -> syncMemory(tenant));
            }
        };
    }
}
