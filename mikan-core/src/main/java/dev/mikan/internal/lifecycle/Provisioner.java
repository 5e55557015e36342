package dev.mikan.internal.lifecycle;

import dev.mikan.Capability;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.NamedLocks.Held;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Placement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Brings one machine to where the settings want it. The caller holds the transition lock. */
final class Provisioner {
    private static final Duration VACATE_PATIENCE = Duration.ofMillis(50);

    /**
     * A running machine.
     *
     * @param complete false if a replacement has to wait for it to be idle
     */
    record Provided(Machine machine, boolean complete) {}

    private final Site site;
    private final Leases leases;
    private final Vacancies vacancies;

    Provisioner(Site site, Leases leases, Vacancies vacancies) {
        this.site = site;
        this.leases = leases;
        this.vacancies = vacancies;
    }

    Provided provide(Tenant tenant) {
        Conversation conversation = tenant.conversation();
        Machine machine = site.machines().find(conversation.key()).orElse(null);
        if (machine == null || !machine.running()) {
            return new Provided(start(tenant, machine), true);
        }
        if (!tenant.runner().connected()) {
            tenant.disconnect();
        }
        Plan plan = plan(tenant, run(conversation, machine), tenant::notice);
        Optional<String> drift = site.machines().drift(machine, plan.spec());
        boolean remounted = !plan.run().sources().equals(sources(conversation))
                && !plan.run().sources().isEmpty();
        if (drift.isPresent() || remounted) {
            try (Held vacant =
                    leases.tryVacate(conversation.key(), VACATE_PATIENCE).orElse(null)) {
                if (vacant != null && !vacancies.hasJobs(tenant)) {
                    return new Provided(
                            drift.isPresent() ? replaceRunning(tenant, machine, drift.get()) : restart(tenant), true);
                }
            }
            tenant.notice("This sandbox will be "
                    + drift.map(why -> "replaced because " + why)
                            .orElse("restarted because mounted files were replaced")
                    + ", once no command or job is running in it.");
        } else if (plan.run().id().isEmpty()) {
            // Started by hand, or by a mikan that was killed before it could take note.
            record(tenant, machine, plan);
        }
        return new Provided(follow(tenant, machine, plan.spec().limits()), drift.isEmpty() && !remounted);
    }

    /** Whether a running machine is as {@link #provide} would leave it. */
    boolean isCurrent(Tenant tenant, Machine machine) {
        Plan plan = plan(tenant, run(tenant.conversation(), machine), unused -> {});
        return !plan.run().id().isEmpty()
                && plan.spec().limits().equals(machine.limits())
                && site.machines().drift(machine, plan.spec()).isEmpty();
    }

    /** What was recorded about the machine's present run. What was recorded about an earlier one has ended with it. */
    static Facts.Run run(Conversation conversation, Machine machine) {
        Facts.Run run = conversation.facts().run();
        return machine.running() && run.id().equals(machine.run()) ? run : Facts.Run.NONE;
    }

    static WorkspaceMount mount(Facts facts, Settings settings) {
        return facts.mount().orElse(settings.image().workspaceMount());
    }

    Limits limits(Limits override, Settings settings, Consumer<String> notices) {
        return site.capabilities().contains(Capability.LIMITS)
                ? LimitRules.capped(override.or(settings.limits()), site.machines()::capacity, notices)
                : Limits.NONE;
    }

    String sources(Conversation conversation) {
        return site.mountedWorkspace()
                .map(workspace -> workspace.identity(conversation.placement()))
                .orElse("");
    }

    private record Plan(MachineSpec spec, WorkspaceMount mount, Facts.Run run) {}

    private Plan plan(Tenant tenant, Facts.Run run, Consumer<String> limitNotices) {
        Settings settings = site.settings().get();
        Placement placement = tenant.conversation().placement();
        WorkspaceMount mount = mount(tenant.conversation().facts(), settings);
        List<MachineSpec.Mount> mounts = site.mountedWorkspace()
                .map(workspace ->
                        workspace.prepare(placement, mount, settings.image().sharedReadOnly(), tenant::notice))
                .orElse(List.of());
        PrivateFiles.createDirectories(placement.home());
        PrivateFiles.createDirectories(placement.credentials());
        return new Plan(
                new MachineSpec(
                        placement, settings, limits(run.override(), settings, limitNotices), mounts, tenant::notice),
                mount,
                run);
    }

    private Machine start(Tenant tenant, @Nullable Machine stopped) {
        tenant.disconnect();
        Plan plan = plan(tenant, Facts.Run.NONE, tenant::notice);
        try (Held place = vacancies.reserve(tenant.conversation().key())) {
            Optional<String> drift =
                    stopped == null ? Optional.empty() : site.machines().drift(stopped, plan.spec());
            if (stopped != null && drift.isPresent()) {
                return replace(tenant, stopped, plan, drift.get());
            }
            Machine machine = site.machines().start(plan.spec());
            record(tenant, machine, plan);
            site.report(tenant, stopped == null ? Event.Transition.CREATED : Event.Transition.STARTED, "it was needed");
            return machine;
        }
    }

    /** It keeps its place among the running while, for a moment, it is not. */
    private Machine replaceRunning(Tenant tenant, Machine old, String why) {
        tenant.disconnect();
        try (Held place = vacancies.keep(old.key())) {
            return replace(tenant, old, plan(tenant, Facts.Run.NONE, tenant::notice), why);
        }
    }

    private Machine replace(Tenant tenant, Machine old, Plan plan, String why) {
        Machine machine = site.machines().replace(old, plan.spec());
        record(tenant, machine, plan);
        tenant.notice(
                "The sandbox was replaced because " + why
                        + ". Its workspace and $HOME were kept; other files, background processes and temporary limits were not.");
        site.report(tenant, Event.Transition.REPLACED, why);
        return machine;
    }

    private Machine restart(Tenant tenant) {
        String why = "a mounted file or directory was replaced on the host";
        vacancies.stop(tenant, why);
        tenant.notice(
                "The sandbox was restarted because " + why + ". Background processes and temporary limits have ended.");
        return start(tenant, site.machines().find(tenant.conversation().key()).orElse(null));
    }

    /** Applies changed settings. A command still runs if they cannot be applied, under the old limits. */
    private Machine follow(Tenant tenant, Machine machine, Limits limits) {
        if (limits.equals(machine.limits())) {
            return machine;
        }
        try {
            Machine resized = site.machines().resize(machine, limits);
            // An engine may keep default limits of its own where the settings have none.
            if (!resized.limits().equals(machine.limits())) {
                site.events()
                        .accept(new Event.LimitsChanged(tenant.conversation().id(), "settings", resized.limits()));
            }
            return resized;
        } catch (MikanException e) {
            tenant.notice("The limits are still " + machine.limits() + ". " + e.getMessage());
            return machine;
        }
    }

    private void record(Tenant tenant, Machine machine, Plan plan) {
        var run = new Facts.Run(machine.run(), plan.mount(), sources(tenant.conversation()), Limits.NONE, false);
        tenant.conversation().update(facts -> facts.withRun(run));
    }
}
