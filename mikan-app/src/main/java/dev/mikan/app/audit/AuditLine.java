package dev.mikan.app.audit;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.Outcome;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/** One event as a line of JSON. */
final class AuditLine {
    /**
     * Longer text is cut. Otherwise a few commands of 1 MiB would let a sandbox's user push old lines out of the log.
     */
    static final int MAX_TEXT_CHARS = 16_384;

    private final StringBuilder json = new StringBuilder(256);

    private AuditLine(long epochMillis) {
        var time = LocalDateTime.ofEpochSecond(epochMillis / 1000, 0, ZoneOffset.UTC);
        json.append("{\"time\":\"").append(time.toLocalDate());
        padded('T', time.getHour(), 100);
        padded(':', time.getMinute(), 100);
        padded(':', time.getSecond(), 100);
        padded('.', (int) (epochMillis % 1000), 1000);
        json.append("Z\"");
    }

    /** The line with its line break, or nothing for an event that changes nothing. */
    @SuppressWarnings("IfChainToSwitch") // Linking a pattern switch would slow the start of `mikan exec`.
    static Optional<String> of(Event event, long epochMillis, String subcommand) {
        var line = new AuditLine(epochMillis).text("via", subcommand);
        if (event instanceof Event.CommandStarted command) {
            line.about("start", command.conversation()).text("command", command.command());
        } else if (event instanceof Event.CommandEnded command) {
            line.about("command", command.conversation())
                    .text("command", command.command())
                    .outcome(command.outcome(), command.duration());
        } else if (event instanceof Event.JobStarted job) {
            line.about("job", job.conversation()).text("job", job.job()).text("command", job.command());
        } else if (event instanceof Event.JobEnded job) {
            line.jobEnd(job);
        } else if (event instanceof Event.SnapshotChanged change) {
            line.about("snapshot", change.conversation())
                    .text("action", change.action())
                    .text("snapshot", change.snapshot());
        } else if (event instanceof Event.Forked fork) {
            line.about("fork", fork.conversation())
                    .text("fork", fork.fork().value())
                    .text("snapshot", fork.snapshot());
        } else if (event instanceof Event.TemplateChanged change) {
            line.about("template", change.conversation()).text("template", change.template());
        } else if (event instanceof Event.TerminalOpened opened) {
            line.about("terminal", opened.conversation())
                    .text("action", "open")
                    .text("terminal", opened.terminal())
                    .text("command", opened.command());
        } else if (event instanceof Event.TerminalEnded ended) {
            line.about("terminal", ended.conversation())
                    .text("action", "end")
                    .text("terminal", ended.terminal())
                    .outcome(ended.outcome(), ended.duration());
        } else if (event instanceof Event.PreviewChanged change) {
            line.about("preview", change.conversation())
                    .text("action", change.action())
                    .text("preview", change.preview())
                    .name("port")
                    .append(change.port());
        } else if (event instanceof Event.FileChanged file) {
            line.about("file", file.conversation())
                    .text("action", file.action())
                    .text("path", file.path());
        } else if (event instanceof Event.LimitsChanged change) {
            line.about("limits", change.conversation())
                    .text("cause", change.cause())
                    .limits(change.limits());
        } else if (event instanceof Event.MountChanged change) {
            line.about("mount", change.conversation())
                    .text("mount", change.mount().label());
        } else if (event instanceof Event.VaultChanged change) {
            line.text("event", "vault")
                    .text("vault", change.vault())
                    .text("action", change.action())
                    .text("name", change.name());
        } else if (event instanceof Event.Egress egress) {
            line.egress(egress);
        } else if (event instanceof Event.EgressChanged change) {
            line.about("allowlist", change.conversation()).texts("added", change.added());
        } else if (event instanceof Event.NetworkLimitChanged change) {
            line.about("network_limit", change.conversation())
                    .text("action", change.hosts().isPresent() ? "set" : "remove")
                    .texts("hosts", change.hosts().orElse(List.of()));
        } else if (event instanceof Event.Lifecycle change) {
            line.about("lifecycle", change.conversation())
                    .text("transition", change.transition().name().toLowerCase(Locale.ROOT))
                    .text("reason", change.reason());
        } else if (event instanceof Event.Deleted deleted) {
            line.about("deleted", deleted.conversation())
                    .text("path", deleted.path().toString());
        } else if (event instanceof TokensChanged change) {
            line.about("tokens", change.conversation()).text("action", change.action());
        } else {
            return Optional.empty();
        }
        return Optional.of(line.json.append("}\n").toString());
    }

    private AuditLine about(String event, ConversationId conversation) {
        return text("event", event).text("conversation", conversation.value());
    }

    private void outcome(Outcome outcome, Duration duration) {
        text("outcome", outcome.label());
        if (outcome instanceof Outcome.Exited exited) {
            name("exitCode").append(exited.code());
        }
        name("durationMs").append(duration.toMillis());
    }

    private void jobEnd(Event.JobEnded job) {
        about("job_end", job.conversation())
                .text("job", job.job())
                .text("command", job.command())
                .text("started", job.started().toString())
                .text("state", job.state().name().toLowerCase(Locale.ROOT));
        job.exitCode().ifPresent(code -> name("exitCode").append(code));
        if (!job.reason().isEmpty()) {
            text("reason", job.reason());
        }
    }

    private void egress(Event.Egress egress) {
        about("egress", egress.conversation()).text("host", egress.host());
        name("port").append(egress.port());
        text("verdict", egress.verdict());
        if (!egress.request().isEmpty()) {
            text("request", egress.request());
        }
        if (!egress.secrets().isEmpty()) {
            texts("secrets", egress.secrets());
        }
        name("count").append(egress.count());
    }

    private void limits(Limits limits) {
        OptionalDouble cpus = limits.cpus();
        OptionalLong memory = limits.memoryBytes();
        name("cpus").append(cpus.isPresent() ? Limits.formatCpus(cpus.getAsDouble()) : "null");
        name("memoryBytes").append(memory.isPresent() ? Long.toString(memory.getAsLong()) : "null");
    }

    private AuditLine text(String name, String value) {
        int end = Math.min(value.length(), MAX_TEXT_CHARS);
        if (end < value.length() && Character.isHighSurrogate(value.charAt(end - 1))) {
            end--;
        }
        name(name);
        quote(value.substring(0, end));
        if (end < value.length()) {
            name(name.concat("Omitted")).append(value.length() - end);
        }
        return this;
    }

    private void texts(String name, List<String> values) {
        name(name).append('[');
        for (int i = 0; i < values.size(); i++) {
            json.append(i == 0 ? "" : ",");
            quote(values.get(i));
        }
        json.append(']');
    }

    private void quote(String value) {
        String quoted = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
        json.append('"').append(Text.escape(quoted)).append('"');
    }

    private StringBuilder name(String name) {
        return json.append(",\"").append(name).append("\":");
    }

    private void padded(char separator, int value, int bound) {
        String digits = Integer.toString(bound + value);
        json.append(separator).append(digits, 1, digits.length());
    }
}
