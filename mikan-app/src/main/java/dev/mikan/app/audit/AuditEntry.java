package dev.mikan.app.audit;

import dev.mikan.Limits;
import dev.mikan.internal.util.Text;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** An {@link AuditLine} that was read back. */
public final class AuditEntry {
    private static final Set<String> COMMON_FIELDS = Set.of("time", "via", "event", "conversation");

    private final JsonNode fields;
    private final Instant time;

    private AuditEntry(JsonNode fields) {
        this.fields = fields;
        this.time = Instant.parse(text("time"));
    }

    static Optional<AuditEntry> parse(byte[] line) {
        try {
            return Optional.of(new AuditEntry(JsonMapper.shared().readTree(line)));
        } catch (JacksonException | DateTimeParseException damaged) {
            return Optional.empty();
        }
    }

    public Instant time() {
        return time;
    }

    /** Empty for a change to a vault, which may be shared. */
    public String conversation() {
        return text("conversation");
    }

    public String json() {
        return Text.escape(fields.toString());
    }

    public boolean isFailure() {
        if (fields.has("outcome") || fields.has("state")) {
            return !text("exitCode").equals("0");
        }
        return fields.has("verdict") && !text("verdict").equals("allowed");
    }

    /** What happened, as one line. */
    public String describe() {
        String command = text("command").isEmpty() ? "" : ": " + Text.line(text("command"));
        return Text.wholeLine(
                switch (text("event")) {
                    case "start" -> "command started" + command;
                    case "command" -> "command " + end("outcome") + command;
                    case "job" -> "job " + text("job") + " started" + command;
                    case "job_end" -> "job " + text("job") + " " + end("state") + command;
                    case "terminal" ->
                        "terminal " + text("terminal") + " "
                                + (fields.has("outcome") ? end("outcome") : "opened" + command);
                    case "lifecycle" -> "sandbox " + text("transition") + ", because " + text("reason");
                    case "limits" ->
                        "limits set by " + text("cause") + ": " + (text("cpus").isEmpty() ? "any" : text("cpus"))
                                + " CPU, "
                                + (fields.path("memoryBytes").canConvertToLong()
                                        ? Limits.formatMemory(
                                                fields.path("memoryBytes").asLong())
                                        : "any")
                                + " memory";
                    default -> text("event") + otherFields();
                });
    }

    private String end(String field) {
        String how = fields.has("exitCode")
                ? "exited with " + text("exitCode")
                : text(field).replace('_', ' ');
        String after = fields.path("durationMs").canConvertToLong()
                ? String.format(
                        Locale.ROOT, " after %.1f s", fields.path("durationMs").asLong() / 1000.0)
                : "";
        return how + after + (text("reason").isEmpty() ? "" : ", because " + text("reason"));
    }

    private String otherFields() {
        return fields.propertyNames().stream()
                .filter(name -> !COMMON_FIELDS.contains(name))
                .map(name -> " " + name + "=" + Text.line(text(name)))
                .collect(Collectors.joining());
    }

    private String text(String name) {
        JsonNode value = fields.path(name);
        return value.isString() ? value.asString() : value.isNull() || value.isMissingNode() ? "" : value.toString();
    }
}
