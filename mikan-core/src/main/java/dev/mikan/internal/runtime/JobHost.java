package dev.mikan.internal.runtime;

import dev.mikan.Event;
import dev.mikan.Job;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.jobs.GuestJobs;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Connects a conversation's jobs to its session. */
final class JobHost implements GuestJobs.Host {
    private final OpenSandboxes owner;
    private final Supplier<Session> sessions;

    JobHost(OpenSandboxes owner, Supplier<Session> sessions) {
        this.owner = owner;
        this.sessions = sessions;
    }

    @Override
    public String dataDirectory() {
        return sessions.get().layout().dataDirectory();
    }

    @Override
    public GuestCommands guest() {
        return owner.commands.scripts(sessions, Set.of());
    }

    @Override
    public Job launch(BiFunction<GuestCommands, Map<String, String>, Job> launch) {
        owner.commands.checkOpen();
        return Detached.call(() -> {
            Session session = sessions.get();
            return session.use(env -> owner.home
                    .state
                    .locks()
                    .call("jobs:" + session.conversation().key(), () -> {
                        session.conversation().update(facts -> facts.withJobs(true));
                        return launch.apply(session.scripts(Map.of()), env);
                    }));
        });
    }

    @Override
    public String mask(String text) {
        return sessions.get().vault().mask().apply(text);
    }

    @Override
    public Instant now() {
        return owner.clock.instant();
    }

    @Override
    public void started(String id, String maskedCommand) {
        owner.home.events.accept(
                new Event.JobStarted(sessions.get().conversation().id(), id, maskedCommand));
    }
}
