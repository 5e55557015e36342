package dev.mikan.app.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.mikan.MikanException;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.preview.PreviewOrigins;
import dev.mikan.app.wire.StrictUrlDecoder;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The requests that take the key: those that make, list and end sandboxes and snapshots. */
final class PlatformRoutes {
    /** The path without its version, which changes nothing that matters here, and with its id apart. */
    private static final Pattern PATH = Pattern.compile("(?:/v\\d)?(/[^/]*)(?:/([^/]+)(/.*)?)?");

    private static final Pattern SNAPSHOT_NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}");
    private static final Duration DEFAULT_LIFETIME = Duration.ofMinutes(5);
    private static final Duration MAX_LIFETIME = Duration.ofDays(365);
    private static final int MAX_FORKS = 20;

    private final E2bSandboxes sandboxes;
    private final PreviewOrigins previews;
    private final Monitor monitor = new Monitor();

    /** The idempotency keys of the creations that are under way. */
    private final Set<String> creating = new HashSet<>();

    PlatformRoutes(E2bSandboxes sandboxes, PreviewOrigins previews) {
        this.sandboxes = sandboxes;
        this.previews = previews;
    }

    void serve(Call call, String path) throws IOException {
        Matcher parts = PATH.matcher(path);
        if (!parts.matches()) {
            throw unknown("");
        }
        String id = StrictUrlDecoder.decode(requireNonNullElse(parts.group(2), ""));
        String shape = parts.group(1) + (id.isEmpty() ? "" : "/ID") + requireNonNullElse(parts.group(3), "");
        switch (call.method() + " " + shape) {
            case "POST /sandboxes" -> create(call);
            case "GET /sandboxes" -> Listings.sandboxes(call, sandboxes, path.startsWith("/v"));
            case "GET /sandboxes/ID" -> call.reply(200, SandboxFields.detail(find(id).record(), domain(call)));
            case "DELETE /sandboxes/ID" -> kill(call, id);
            case "POST /sandboxes/ID/timeout" -> setTimeout(call, find(id));
            case "POST /sandboxes/ID/pause" -> pause(call, find(id));
            case "POST /sandboxes/ID/connect" -> connect(call, find(id));
            case "POST /sandboxes/ID/resume" -> resume(call, find(id));
            case "PUT /sandboxes/ID/network" -> setNetwork(call, find(id));
            case "GET /sandboxes/ID/metrics" -> call.reply(200, SandboxFields.metrics(call, find(id)));
            case "POST /sandboxes/ID/fork" -> fork(call, find(id));
            case "POST /sandboxes/ID/snapshots" -> snapshot(call, find(id));
            case "GET /snapshots" -> Listings.snapshots(call, sandboxes);
            case "DELETE /templates/ID" -> deleteSnapshot(call, id);
            default -> throw unknown(shape);
        }
    }

    private static E2bError unknown(String shape) {
        if (shape.startsWith("/templates")) {
            return E2bError.lacks(
                    "building templates", "Build an image, and have the operator add it to sandbox.templates.");
        }
        if (shape.startsWith("/volume")) {
            return E2bError.lacks("volumes", "Keep files in a snapshot, or in a paused sandbox.");
        }
        if (shape.startsWith("/secrets")) {
            return E2bError.lacks("E2B's secrets", "Pass them in envs, or have the operator bind them to hosts.");
        }
        return E2bError.lacks("the route " + Text.quoted(shape), "docs/guides/e2b.md lists what works.");
    }

    private E2bSandbox find(String id) {
        return sandboxes.find(id).orElseThrow(E2bError::noSuchSandbox);
    }

    /** Without one, the SDKs would send a sandbox's visitors, and its id, to E2B's own domain. */
    private String domain(Call call) {
        return previews.suffix(call.port());
    }

    private static Duration lifetime(RequestFields body) {
        Duration lifetime = body.count("timeout", 0).map(Duration::ofSeconds).orElse(DEFAULT_LIFETIME);
        if (lifetime.compareTo(MAX_LIFETIME) > 0) {
            throw new E2bError(Code.INVALID, "A sandbox's timeout is at most a year. Give a shorter one.");
        }
        return lifetime;
    }

    private void create(Call call) throws IOException {
        RequestFields body = call.json(SandboxSpec.FIELDS.toArray(String[]::new));
        SandboxSpec spec = SandboxSpec.read(body);
        Duration lifetime = lifetime(body);
        String key = call.header("Idempotency-Key");
        Supplier<SandboxRecord> create =
                () -> sandboxes.create(call, spec, lifetime, key).record();
        call.reply(201, SandboxFields.access(key.isEmpty() ? create.get() : createOnce(key, create), domain(call)));
    }

    private SandboxRecord createOnce(String key, Supplier<SandboxRecord> create) {
        monitor.change(() -> {
            monitor.await(() -> !creating.contains(key));
            creating.add(key);
        });
        try {
            return sandboxes
                    .records(false)
                    .filter(record -> record.idempotencyKey().equals(key))
                    .findFirst()
                    .orElseGet(create);
        } finally {
            monitor.change(() -> creating.remove(key));
        }
    }

    private void kill(Call call, String id) throws IOException {
        sandboxes.kill(sandboxes.findAny(id).orElseThrow(E2bError::noSuchSandbox));
        call.replyEmpty();
    }

    private static void setTimeout(Call call, E2bSandbox sandbox) throws IOException {
        sandbox.setLifetime(lifetime(call.json("timeout")));
        call.replyEmpty();
    }

    private static void pause(Call call, E2bSandbox sandbox) throws IOException {
        SandboxSpec.refuseMemory(call.json("memory"), "memory");
        sandbox.pause();
        call.replyEmpty();
    }

    private void connect(Call call, E2bSandbox sandbox) throws IOException {
        RequestFields body = call.json("timeout", "memory");
        SandboxSpec.refuseMemory(body, "memory");
        boolean resumed = sandbox.connect(lifetime(body));
        call.reply(resumed ? 201 : 200, SandboxFields.access(sandbox.record(), domain(call)));
    }

    /** What earlier releases of the SDKs call in place of {@link #connect}. */
    private void resume(Call call, E2bSandbox sandbox) throws IOException {
        if (!sandbox.connect(lifetime(call.json("timeout")))) {
            throw new E2bError(Code.ALREADY, "The sandbox runs already.");
        }
        call.reply(201, SandboxFields.access(sandbox.record(), domain(call)));
    }

    private static void setNetwork(Call call, E2bSandbox sandbox) throws IOException {
        RequestFields body = call.json(Stream.concat(NetworkRules.FIELDS.stream(), Stream.of("allow_internet_access"))
                .toArray(String[]::new));
        sandbox.setNetwork(NetworkRules.read(body, body));
        call.replyEmpty();
    }

    /** The later forks are copies of the first, so that all are of one moment. Each succeeds or fails by itself. */
    private void fork(Call call, E2bSandbox original) throws IOException {
        RequestFields body = call.json("timeout", "count");
        long count = body.count("count", 1).orElse(1L);
        if (count > MAX_FORKS) {
            throw new E2bError(Code.INVALID, "One request makes at most " + MAX_FORKS + " forks. Ask for fewer.");
        }
        Duration lifetime = lifetime(body);
        var results = new ArrayList<Map<String, Object>>();
        var made = new ArrayList<E2bSandbox>();
        while (results.size() < count) {
            try {
                made.add(sandboxes.fork(call, made.isEmpty() ? original : made.getFirst(), lifetime));
                results.add(
                        Map.of("sandbox", SandboxFields.access(made.getLast().record(), domain(call))));
            } catch (MikanException e) {
                results.add(Map.of("error", E2bError.of(e).asRest()));
            }
        }
        call.reply(201, results);
    }

    private void snapshot(Call call, E2bSandbox original) throws IOException {
        RequestFields body = call.json("name", "memory");
        SandboxSpec.refuseMemory(body, "memory");
        String name = body.text("name").orElse("");
        if (!name.isEmpty() && (!SNAPSHOT_NAME.matcher(name).matches() || sandboxes.isTemplate(name))) {
            throw new E2bError(
                    Code.INVALID,
                    "A snapshot's name is up to 128 letters, digits and '._:/-', and is no template's. Choose another.");
        }
        call.reply(
                201,
                SandboxFields.snapshot(sandboxes.snapshot(call, original, name).record()));
    }

    private void deleteSnapshot(Call call, String id) throws IOException {
        List<E2bSandbox> found = sandboxes.findSnapshots(id);
        if (found.isEmpty()) {
            throw sandboxes.isTemplate(id)
                    ? E2bError.lacks("deleting templates", "The operator can take it out of sandbox.templates.")
                    : new E2bError(Code.NOT_FOUND, "There is no such snapshot. List the snapshots.");
        }
        found.forEach(sandboxes::kill);
        call.replyEmpty();
    }
}
