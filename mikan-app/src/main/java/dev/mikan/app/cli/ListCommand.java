package dev.mikan.app.cli;

import dev.mikan.Capability;
import dev.mikan.DiskUse;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.Usage;
import dev.mikan.app.wire.StatusFields;
import dev.mikan.internal.util.Text;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan ls}. */
@CommandLine.Command(name = "ls", description = "List conversations: state, limits, use of CPU, memory and disk.")
final class ListCommand extends ManagingCommand {
    /** Measuring one sandbox is mostly waiting, so many are measured at once. */
    private static final int MAX_PARALLEL_MEASUREMENTS = 64;

    @Option(names = "--json", description = Listing.JSON_HELP)
    private boolean json;

    private record Row(
            SandboxStatus status, Optional<Usage> usage, Optional<DiskUse> disk, Optional<String> template) {}

    @Override
    public Integer call() {
        List<Row> rows;
        try (Sandboxes sandboxes = builder().open();
                ExecutorService threads = Executors.newFixedThreadPool(
                        MAX_PARALLEL_MEASUREMENTS, Thread.ofVirtual().factory())) {
            if (!json && options.selection().mode() == null) {
                Streams.say("Showing " + sandboxes.mode() + ". For another mode, add --sandbox=MODE.");
            }
            List<CompletableFuture<Row>> pending = sandboxes.list().stream()
                    .filter(status ->
                            !options.namesConversation() || status.id().value().equals(options.conversation()))
                    .map(status -> CompletableFuture.supplyAsync(() -> row(sandboxes, status), threads))
                    .toList();
            rows = pending.stream().map(CompletableFuture::join).toList();
        }
        if (json) {
            Listing.json(rows.stream().map(ListCommand::fields).toList());
        } else {
            Listing.table(Stream.concat(
                            Stream.of(List.of(
                                    "CONVERSATION",
                                    "STATE",
                                    "LIMITS",
                                    "CPU",
                                    "MEMORY",
                                    "LAST USE",
                                    "DISK",
                                    "TEMPLATE")),
                            rows.stream().map(ListCommand::cells))
                    .toList());
        }
        return 0;
    }

    private static Row row(Sandboxes sandboxes, SandboxStatus status) {
        Sandbox sandbox = sandboxes.conversation(status.id().value());
        boolean measurable = status.state() == SandboxStatus.State.RUNNING
                && sandboxes.capabilities().contains(Capability.LIMITS);
        return new Row(status, measurable ? measure(sandbox) : Optional.empty(), sandbox.diskUse(), sandbox.template());
    }

    private static Optional<Usage> measure(Sandbox sandbox) {
        try {
            return sandbox.usage();
        } catch (MikanException e) {
            Streams.say("warning: " + Text.quoted(sandbox.id().value()) + " was not measured: " + e.getMessage());
            return Optional.empty();
        }
    }

    private static List<String> cells(Row row) {
        SandboxStatus status = row.status();
        return List.of(
                Text.name(status.id().value()),
                status.state().label(),
                status.limits() + (status.boosted() ? " (boosted)" : ""),
                row.usage().map(usage -> Math.round(usage.cpus() * 100) + "%").orElse("-"),
                row.usage()
                        .map(usage -> Limits.formatMemory(usage.memoryBytes()))
                        .orElse("-"),
                status.lastUse().map(time -> Listing.age(time) + " ago").orElse("-"),
                row.disk().map(disk -> Limits.formatMemory(disk.totalBytes())).orElse("-"),
                row.template().orElse("-"));
    }

    /** The HTTP API's fields for a conversation, and those that only this listing has. */
    private static Map<String, @Nullable Object> fields(Row row) {
        SandboxStatus status = row.status();
        Map<String, @Nullable Object> fields = StatusFields.of(status, row.template(), row.disk());
        fields.put("mount", status.mount().label());
        fields.put("usage", row.usage().orElse(null));
        fields.put("lastUse", status.lastUse().map(Instant::toString).orElse(null));
        fields.put("disk", row.disk().map(ListCommand::parts).orElse(null));
        return fields;
    }

    private static Map<String, Object> parts(DiskUse disk) {
        var parts = new LinkedHashMap<String, Object>();
        parts.put("directoryBytes", disk.directoryBytes());
        parts.put("homeBytes", disk.homeBytes());
        parts.put("snapshotBytes", disk.snapshotBytes());
        parts.put("systemBytes", disk.systemBytes());
        parts.put("measured", disk.measured().toString());
        return parts;
    }
}
