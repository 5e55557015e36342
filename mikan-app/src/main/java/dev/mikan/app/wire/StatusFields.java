package dev.mikan.app.wire;

import dev.mikan.DiskUse;
import dev.mikan.Limits;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A conversation's status as JSON, the same over HTTP and in {@code mikan ls}. */
public final class StatusFields {
    private StatusFields() {}

    public static Map<String, @Nullable Object> of(Sandbox sandbox, SandboxStatus status) {
        return of(status, sandbox.template(), sandbox.diskUse());
    }

    /** The members in order, in a map to which the caller may add. */
    public static Map<String, @Nullable Object> of(
            SandboxStatus status, Optional<String> template, Optional<DiskUse> disk) {
        var fields = new LinkedHashMap<String, @Nullable Object>();
        fields.put("id", status.id().value());
        fields.put("key", status.key());
        fields.put("state", status.state().label());
        fields.put("limits", of(status.limits()));
        fields.put("boosted", status.boosted());
        fields.put("template", template.orElse(null));
        fields.put("diskBytes", disk.map(DiskUse::totalBytes).orElse(null));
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
