package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.app.audit.AuditEntry;
import dev.mikan.app.audit.AuditReader;
import dev.mikan.internal.util.Durations;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code mikan log}. It needs no mode, no workspace and no engine. */
@CommandLine.Command(
        name = "log",
        description = "Show the audit log: what ran, what failed and what changed.",
        footer = "%nTry: mikan log --failed --since=1d")
@SuppressWarnings("NullAway.Init")
final class LogCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Option(names = "--since", paramLabel = "WHEN", description = "Such as 2h, 1d, 2026-03-01 or '2026-03-01 14:00'.")
    private @Nullable String since;

    @Option(names = "--failed", description = "Only what did not exit with 0, and refused connections.")
    private boolean failed;

    @Option(
            names = {"-f", "--follow"},
            description = "Go on showing new lines.")
    private boolean follow;

    @Option(names = "--json", description = "Print the lines as they are stored.")
    private boolean json;

    @Override
    public Integer call() throws IOException {
        Instant from = since == null ? Instant.EPOCH : moment(since.strip());
        String only = options.namesConversation() ? options.conversation() : "";
        boolean shown = false;
        try (var reader = new AuditReader(options.builder().stateDirectory(), from, follow)) {
            for (AuditEntry entry = reader.next(); entry != null; entry = reader.next()) {
                if ((only.isEmpty() || entry.conversation().equals(only)) && (!failed || entry.isFailure())) {
                    Streams.relay(Output.STDOUT, ((json ? entry.json() : line(entry)) + "\n").getBytes(UTF_8));
                    shown = true;
                }
            }
            if (reader.damagedLines() > 0) {
                Streams.say("warning: Damaged lines were left out: " + reader.damagedLines() + ".");
            }
        }
        if (!shown) {
            Streams.say("The audit log has no such lines.");
        }
        return 0;
    }

    private static String line(AuditEntry entry) {
        return Listing.time(entry.time()) + "  "
                + (entry.conversation().isEmpty() ? "-" : Text.name(entry.conversation())) + "  " + entry.describe();
    }

    private Instant moment(String text) {
        String iso = text.replace(' ', 'T');
        try {
            return Durations.parse(text).map(Instant.now()::minus).orElseGet(() -> {
                if (iso.matches(".*T.*[Z+-].*")) {
                    return OffsetDateTime.parse(iso).toInstant();
                }
                LocalDateTime local = iso.contains("T")
                        ? LocalDateTime.parse(iso)
                        : LocalDate.parse(iso).atStartOfDay();
                return local.atZone(ZoneId.systemDefault()).toInstant();
            });
        } catch (DateTimeParseException e) {
            throw Arguments.wrong(
                    spec,
                    Text.quoted(text) + " is not a time. Give one such as 2h, 1d, 2026-03-01 or '2026-03-01 14:00'.");
        }
    }
}
