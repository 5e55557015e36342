package dev.mikan.app.e2b;

import dev.mikan.ConversationId;
import dev.mikan.internal.util.Hex;
import java.util.Optional;

/**
 * All that is stored about an E2B sandbox or snapshot, besides its conversation. Its fields are the stored format.
 *
 * @param id a secret, since the links to its ports are made from it. So its conversation has another.
 * @param token reaches its envd
 * @param trafficToken reaches its ports, where they are not public
 * @param started in milliseconds since 1970, like {@code ends}
 * @param idempotencyKey that of the request which created it, or empty
 * @param snapshot present if it is a snapshot: a fork that never runs
 */
record SandboxRecord(
        String id,
        String conversation,
        String token,
        String trafficToken,
        State state,
        long started,
        long ends,
        SandboxSpec spec,
        Size size,
        String idempotencyKey,
        Optional<SnapshotOf> snapshot) {
    enum State {
        RUNNING,
        PAUSED,
        /** It is being made or killed. One that is found so is purged. */
        UNFINISHED
    }

    /** Its limits when it was made, or the host's size where it had none. */
    record Size(int cpuCount, long memoryBytes) {}

    /** @param name empty if it was given none */
    record SnapshotOf(String sandboxId, String name) {}

    static SandboxRecord fresh(SandboxSpec spec, String idempotencyKey, Optional<SnapshotOf> snapshot) {
        long now = System.currentTimeMillis();
        return new SandboxRecord(
                Hex.random(16),
                ConversationId.temporary().value(),
                Hex.random(32),
                Hex.random(32),
                State.UNFINISHED,
                now,
                now,
                spec,
                new Size(0, 0),
                idempotencyKey,
                snapshot);
    }

    SandboxRecord withState(State next, long nextEnd) {
        return new SandboxRecord(
                id, conversation, token, trafficToken, next, started, nextEnd, spec, size, idempotencyKey, snapshot);
    }

    SandboxRecord withSpec(SandboxSpec next) {
        return new SandboxRecord(
                id, conversation, token, trafficToken, state, started, ends, next, size, idempotencyKey, snapshot);
    }

    SandboxRecord withSize(Size next) {
        return new SandboxRecord(
                id, conversation, token, trafficToken, state, started, ends, spec, next, idempotencyKey, snapshot);
    }

    boolean isOverdue() {
        return state == State.RUNNING && System.currentTimeMillis() >= ends;
    }

    /** Whether it is gone for its users, though it may not be purged yet. */
    boolean hasEnded() {
        return state == State.UNFINISHED || (isOverdue() && !spec.autoPause());
    }

    /** What a snapshot goes by: its name if it has one. */
    String snapshotId() {
        return snapshot.map(SnapshotOf::name).filter(name -> !name.isEmpty()).orElse(id);
    }

    @Override
    public String toString() {
        return "SandboxRecord[" + conversation + "]";
    }
}
