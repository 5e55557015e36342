package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.app.preview.PreviewHandler;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What Prometheus scrapes. Every label's values come from a fixed set, never from a caller or a sandbox. */
public final class Metrics implements Consumer<Event> {
    static final String MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8";

    private static final Duration[] BUCKETS = IntStream.of(5, 25, 100, 500, 2_500, 10_000, 60_000, 600_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private volatile List<SandboxStatus> sandboxes = List.of();
    private volatile int spares;
    private volatile boolean engineUp;

    public Metrics() {
        new JvmMemoryMetrics().bindTo(registry);
        new UptimeMetrics().bindTo(registry);
        for (SandboxStatus.State state : SandboxStatus.State.values()) {
            Gauge.builder(
                            "mikan.sandboxes",
                            () -> sandboxes.stream()
                                    .filter(status -> status.state() == state)
                                    .count())
                    .tag("state", state.label())
                    .register(registry);
        }
        Gauge.builder("mikan.spares", () -> spares).register(registry);
        Gauge.builder("mikan.engine.up", () -> engineUp ? 1 : 0).register(registry);
    }

    @Override
    public void accept(Event event) {
        switch (event) {
            case Event.CommandEnded command ->
                timer("mikan.command.duration", "outcome", command.outcome().label())
                        .record(command.duration());
            case Event.Lifecycle change ->
                count(
                        "mikan.sandbox.transitions",
                        "transition",
                        change.transition().name().toLowerCase(Locale.ROOT));
            case Event.JobStarted job -> count("mikan.jobs.started");
            case Event.JobEnded job ->
                count("mikan.jobs.ended", "state", job.state().name().toLowerCase(Locale.ROOT));
            case Event.SnapshotChanged snapshot -> count("mikan.snapshot.changes", "action", snapshot.action());
            case Event.Forked fork -> count("mikan.forks");
            case Event.TerminalOpened terminal -> count("mikan.terminals.opened");
            case Event.TerminalEnded terminal ->
                count("mikan.terminals.ended", "outcome", terminal.outcome().label());
            case Event.PreviewChanged preview -> count("mikan.preview.changes", "action", preview.action());
            case Event.FileChanged file -> count("mikan.file.changes", "action", file.action());
            case Event.LimitsChanged limits -> count("mikan.limit.changes", "cause", limits.cause());
            case Event.VaultChanged vault -> count("mikan.vault.changes");
            case Event.Egress egress -> {
                registry.counter("mikan.egress", "verdict", egress.verdict()).increment((double) egress.count());
                if (!egress.secrets().isEmpty()) {
                    registry.counter("mikan.egress.secret.requests").increment((double) egress.count());
                }
            }
            case Event.EgressChanged change -> count("mikan.egress.list.changes");
            case Event.Warning warning -> count("mikan.warnings");
            default -> {}
        }
    }

    void watch(RequestLimiter limiter, TerminalStreams streams, PreviewHandler previews) {
        Gauge.builder("mikan.http.requests.in.flight", () -> limiter.inFlight().size())
                .register(registry);
        Gauge.builder("mikan.terminal.streams", streams::count).register(registry);
        Gauge.builder("mikan.preview.requests.in.flight", previews::openRequests)
                .register(registry);
    }

    void previewRequest(String result) {
        count("mikan.preview.requests", "result", result);
    }

    void request(@Nullable Route route, int status, long nanoseconds) {
        String name = route == null ? "none" : route.method() + " " + route.path();
        timer("mikan.http.request.duration", "route", name, "status", String.valueOf(status))
                .record(nanoseconds, TimeUnit.NANOSECONDS);
    }

    void toolCall(String tool, String result) {
        count("mikan.mcp.calls", "tool", tool, "result", result);
    }

    byte[] scrape(Sandboxes source) {
        spares = source.spares();
        try {
            sandboxes = source.list();
            engineUp = true;
        } catch (MikanException e) {
            // Still report the other metrics while the engine is down.
            engineUp = false;
        }
        return registry.scrape().getBytes(UTF_8);
    }

    private void count(String name, String... tags) {
        registry.counter(name, tags).increment();
    }

    private Timer timer(String name, String... tags) {
        return Timer.builder(name).tags(tags).serviceLevelObjectives(BUCKETS).register(registry);
    }
}
