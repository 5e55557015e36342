package dev.mikan.app.cli;

import dev.mikan.Capability;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.Usage;
import dev.mikan.app.wire.StatusFields;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.time.Instant;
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
@CommandLine.Command(name = "ls", description = "List conversations: state, limits, use of CPU and memory.")
final class ListCommand extends ManagingCommand {
    /** Measuring one sandbox is mostly waiting, so many are measured at once. */
    private static final int MAX_PARALLEL_MEASUREMENTS = 64;

    @Option(names = "--json", description = Listing.JSON_HELP)
    private boolean json;

    private record Row(SandboxStatus status, Optional<Usage> usage) {}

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
                    .map(status -> CompletableFuture.supplyAsync(() -> measure(sandboxes, status), threads))
                    .toList();
            rows = pending.stream().map(CompletableFuture::join).toList();
        }
        if (json) {
            Listing.json(rows.stream().map(ListCommand::fields).toList());
        } else {
            Listing.table(Stream.concat(
                            Stream.of(List.of("CONVERSATION", "STATE", "LIMITS", "CPU", "MEMORY", "LAST USE")),
                            rows.stream().map(ListCommand::cells))
                    .toList());
        }
        return 0;
    }

    private static Row measure(Sandboxes sandboxes, SandboxStatus status) {
        if (status.state() != SandboxStatus.State.RUNNING
                || !sandboxes.capabilities().contains(Capability.LIMITS)) {
            return new Row(status, Optional.empty());
        }
        try {
            return new Row(status, sandboxes.conversation(status.id().value()).usage());
        } catch (MikanException e) {
            Streams.say("warning: " + Text.quoted(status.id().value()) + " was not measured: " + e.getMessage());
            return new Row(status, Optional.empty());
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
                status.lastUse()
                        .map(time -> ago(Duration.between(time, Instant.now())))
                        .orElse("-"));
    }

    private static String ago(Duration age) {
        if (age.toMinutes() < 1) {
            return Math.max(0, age.toSeconds()) + " s ago";
        }
        if (age.toHours() < 1) {
            return age.toMinutes() + " min ago";
        }
        return age.toDays() < 2 ? age.toHours() + " h ago" : age.toDays() + " days ago";
    }

    /** The HTTP API's fields for a conversation, and those that only this listing has. */
    private static Map<String, @Nullable Object> fields(Row row) {
        SandboxStatus status = row.status();
        Map<String, @Nullable Object> fields = StatusFields.of(status);
        fields.put("mount", status.mount().label());
        fields.put("usage", row.usage().orElse(null));
        fields.put("lastUse", status.lastUse().map(Instant::toString).orElse(null));
        return fields;
    }
}
