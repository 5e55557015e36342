package dev.mikan.gateway;

import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.Refusal;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The steps of refusing that lookups and connections share. */
final class Refusals {
    private static final int MAX_RECORDING_SECONDS = 5;

    private Refusals() {}

    /** Empty if it cannot be read, for whatever reason. Nothing is then allowed. */
    static Optional<EgressPolicy> readPolicy(EgressControl control) {
        try {
            return Optional.of(control.policy());
        } catch (RuntimeException e) {
            return Optional.empty();
        }
    }

    /** Completes when the guest may be told. It never fails: a refusal that cannot be recorded is still a refusal. */
    static CompletableFuture<Void> record(EgressControl control, String host, int port, Refusal why) {
        var recorded = new CompletableFuture<Void>();
        try {
            var unused = control.refused(host, port, why).whenComplete((done, failure) -> recorded.complete(null));
        } catch (RuntimeException e) {
            recorded.complete(null);
        }
        return recorded.completeOnTimeout(null, MAX_RECORDING_SECONDS, TimeUnit.SECONDS);
    }

    /** Why the policy does not allow this name and port. */
    static Refusal reason(EgressPolicy policy, String name, int port) {
        return policy.denies(name, port) ? Refusal.DENIED : Refusal.NOT_ALLOWED;
    }

    /** Starts a connection that is about to be reset. */
    static void ignoreInput(GuestConnection connection) {
        connection.start(new GuestConnection.Listener() {
            @Override
            public void onData(byte[] bytes) {}

            @Override
            public void onInputEnd() {}

            @Override
            public void onReset() {}
        });
    }
}
