package dev.mikan.app.wire;

import dev.mikan.Limits;
import dev.mikan.SandboxStatus;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A conversation's status as JSON, the same over HTTP and in {@code mikan ls}. */
public final class StatusFields {
    private StatusFields() {}

    /** The members in order, in a map to which the caller may add. */
    public static Map<String, @Nullable Object> of(SandboxStatus status) {
        var fields = new LinkedHashMap<String, @Nullable Object>();
        fields.put("id", status.id().value());
        fields.put("key", status.key());
        fields.put("state", status.state().label());
        fields.put("limits", of(status.limits()));
        fields.put("boosted", status.boosted());
        return fields;
    }

    private static Map<String, @Nullable Object> of(Limits limits) {
        var fields = new LinkedHashMap<String, @Nullable Object>();
        fields.put("cpus", limits.cpus().isPresent() ? limits.cpus().getAsDouble() : null);
        fields.put(
                "memoryBytes",
                limits.memoryBytes().isPresent() ? limits.memoryBytes().getAsLong() : null);
        return fields;
    }
}
