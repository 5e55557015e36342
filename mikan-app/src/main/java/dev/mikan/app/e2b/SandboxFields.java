package dev.mikan.app.e2b;

import dev.mikan.DiskUse;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.RequestFields;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A sandbox, its metrics and a snapshot, as the platform's replies give them. */
final class SandboxFields {
    /** The SDKs turn features on by it. This one has all that they know of, so that mikan can refuse what it lacks by name. */
    private static final String ENVD_VERSION = "0.6.4";

    private SandboxFields() {}

    private static Map<String, Object> common(SandboxRecord record) {
        var fields = new LinkedHashMap<String, Object>();
        fields.put("sandboxID", record.id());
        fields.put("templateID", record.spec().template());
        fields.put("alias", record.spec().template());
        // The SDKs need the field and do not use it. Here it tells an operator which conversation this is.
        fields.put("clientID", record.conversation());
        fields.put("envdVersion", ENVD_VERSION);
        return fields;
    }

    /** What a program needs in order to use it. */
    static Map<String, Object> access(SandboxRecord record, String domain) {
        Map<String, Object> fields = common(record);
        fields.put("envdAccessToken", record.token());
        fields.put("domain", domain);
        if (!record.spec().publicTraffic()) {
            fields.put("trafficAccessToken", record.trafficToken());
        }
        return fields;
    }

    static Map<String, Object> listed(SandboxRecord record) {
        Map<String, Object> fields = common(record);
        fields.put("state", state(record));
        fields.put("startedAt", Instant.ofEpochMilli(record.started()).toString());
        fields.put("endAt", Instant.ofEpochMilli(record.ends()).toString());
        fields.put("metadata", record.spec().metadata());
        fields.put("cpuCount", record.size().cpuCount());
        fields.put("memoryMB", record.size().memoryBytes() >> 20);
        // The SDKs need the field. A sandbox has no disk of its own.
        fields.put("diskSizeMB", 0);
        return fields;
    }

    static String state(SandboxRecord record) {
        return record.state().name().toLowerCase(Locale.ROOT);
    }

    static Map<String, Object> detail(SandboxRecord record, String domain) {
        SandboxSpec spec = record.spec();
        Map<String, Object> fields = listed(record);
        fields.putAll(access(record, domain));
        spec.network().allowInternetAccess().ifPresent(allowed -> fields.put("allowInternetAccess", allowed));
        fields.put(
                "network",
                Map.of(
                        "allowOut", spec.network().allowOut(),
                        "denyOut", spec.network().denyOut(),
                        "allowPublicTraffic", spec.publicTraffic()));
        fields.put(
                "lifecycle", Map.of("onTimeout", spec.autoPause() ? "pause" : "kill", "autoResume", spec.autoResume()));
        return fields;
    }

    static Map<String, Object> snapshot(SandboxRecord record) {
        String name = record.snapshot().orElseThrow().name();
        return Map.of("snapshotID", record.snapshotId(), "names", name.isEmpty() ? List.of() : List.of(name));
    }

    /** mikan keeps no history. So this is one measurement, if the sandbox runs and the present is in the range asked for. */
    static List<Map<String, Object>> metrics(Call call, E2bSandbox owner) {
        RequestFields range = call.query("start", "end");
        Instant now = Instant.now();
        // The SDKs round to seconds.
        if (range.count("start", 0).orElse(0L) > now.getEpochSecond() + 1
                || range.count("end", 0).orElse(Long.MAX_VALUE) < now.getEpochSecond() - 1) {
            return List.of();
        }
        Sandbox sandbox = owner.sandbox();
        SandboxRecord.Size size = owner.record().size();
        return sandbox.usage().stream()
                .map(usage -> Map.<String, Object>of(
                        "timestamp", now.toString(),
                        "timestampUnix", now.getEpochSecond(),
                        "cpuCount", size.cpuCount(),
                        "cpuUsedPct", 100 * usage.cpus() / size.cpuCount(),
                        "memUsed", usage.memoryBytes(),
                        "memTotal", size.memoryBytes(),
                        // The SDKs need the field, and mikan does not measure the cache.
                        "memCache", 0,
                        "diskUsed", sandbox.diskUse().map(DiskUse::totalBytes).orElse(0L),
                        "diskTotal", sandbox.config().stateDirectory().toFile().getTotalSpace()))
                .toList();
    }
}
