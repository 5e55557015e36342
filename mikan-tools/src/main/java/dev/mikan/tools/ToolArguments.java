package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Durations;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.databind.json.JsonMapper;

/**
 * A call's arguments, as the tool's schema has them. Models use the names that other agents' tools taught them, fill
 * unwanted fields with blanks, and add remarks. All that is understood. Any other field is refused, because it may change
 * the meaning: a {@code write} that ignored {@code append} would destroy the file.
 */
final class ToolArguments {
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(JsonReadFeature.ALLOW_UNESCAPED_CONTROL_CHARS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .build();

    /** Other names for each field. These and the sets below are spelt as {@link #fold} leaves them. */
    private static final Map<String, Set<String>> ALIASES = Map.ofEntries(
            Map.entry("command", Set.of("cmd", "script", "commandline")),
            Map.entry("cwd", Set.of("workdir", "workingdir", "workingdirectory", "dir", "directory", "dirpath")),
            Map.entry("timeout", Set.of("timeoutseconds", "timeoutsecs", "timeoutsec", "timeouts", "timeoutms")),
            Map.entry("background", Set.of("runinbackground", "isbackground", "inbackground")),
            Map.entry("path", Set.of("filepath", "file", "filename", "absolutepath", "targetfile")),
            Map.entry("offset", Set.of("startline", "line")),
            Map.entry("limit", Set.of("maxlines", "numlines")),
            Map.entry("content", Set.of("contents", "text", "filetext")),
            Map.entry("oldText", Set.of("oldstring", "oldstr", "old")),
            Map.entry("newText", Set.of("newstring", "newstr", "new")),
            Map.entry("id", Set.of("jobid", "job", "terminalid", "terminal", "sessionid", "session")),
            Map.entry("text", Set.of("input", "chars", "data", "stdin")),
            Map.entry("keys", Set.of("key", "press")),
            Map.entry("port", Set.of("portnumber")),
            Map.entry("wait", Set.of("waitseconds", "timeout")),
            Map.entry("name", Set.of("snapshot", "snapshotname")),
            Map.entry("cpus", Set.of("cpu")));

    private static final Set<String> REMARKS = Set.of(
            "description",
            "explanation",
            "justification",
            "reason",
            "reasoning",
            "thought",
            "comment",
            "summary",
            "title",
            "purpose",
            "intent",
            "instruction",
            "instructions",
            "note");

    private static final Set<String> FILE_CHANGERS = Set.of("write", "edit");

    /** Switches of other agents' file tools that ask for nothing while they are off. */
    private static final Set<String> OFF_BY_DEFAULT =
            Set.of("append", "dryrun", "regex", "useregex", "ignorecase", "backup", "emptyfile", "requiresapproval");

    private static final Set<String> WRAPPERS = Set.of("arguments", "args", "input", "parameters", "params");

    /** In these fields a blank string is a value. */
    private static final Set<String> VERBATIM = Set.of("content", "oldText", "newText", "text");

    /** What models put in a field that they do not want. Zero means the default in every number field. */
    private static final Set<String> BLANKS = Set.of("", "null", "none", "undefined", "0", "0.0", "false");

    /** For each tool, other names of its actions. */
    private static final Map<String, Map<String, Set<String>>> ACTIONS = Map.of(
            "job",
            Map.of("output", Set.of("logs", "log", "read"), "kill", Set.of("stop", "cancel"), "list", Set.of("ls")),
            "sandbox",
            Map.of(
                    "snapshot", Set.of("save", "checkpoint", "createsnapshot"),
                    "snapshots", Set.of("list", "listsnapshots"),
                    "restore", Set.of("rollback", "revert", "restoresnapshot")),
            "terminal",
            Map.of(
                    "open", Set.of("start", "create", "new", "spawn"),
                    "send", Set.of("write", "type", "input", "press", "sendkeys"),
                    "read", Set.of("output", "screen", "view", "status", "wait"),
                    "close", Set.of("kill", "stop"),
                    "list", Set.of("ls")));

    private final ToolDefinition tool;
    private final Map<String, Object> values = new HashMap<>();

    ToolArguments(ToolDefinition tool, Map<?, ?> given) {
        this.tool = tool;
        addAll(given);
    }

    /** Reads the JSON text that a model sent. The error quotes none of it, since it may hold a secret. */
    static Map<?, ?> parse(String json) {
        try {
            Object value = json.isBlank() ? null : JSON.readValue(json, Object.class);
            // Some models encode the object twice.
            value = value instanceof String inner ? JSON.readValue(inner, Object.class) : value;
            if (value == null || value instanceof Map<?, ?>) {
                return value == null ? Map.of() : (Map<?, ?>) value;
            }
        } catch (JacksonException e) {
            // Refused below.
        }
        throw new MikanException(
                Kind.INVALID,
                "The arguments are not one whole JSON object, so nothing was done. If they were cut off, send less at a time.");
    }

    RequestFields fields() {
        return new RequestFields(values, tool.parameters());
    }

    /** The argument {@code content}, which is empty for a tool that has none. */
    ToolContent content() {
        if (values.get("content") instanceof ToolContent content) {
            return content;
        }
        String text = tool.parameters().contains("content") ? fields().requiredText("content") : "";
        if (!UTF_8.newEncoder().canEncode(text)) {
            throw new MikanException(
                    Kind.INVALID, "The content is not valid Unicode. Write binary data with bash and base64 -d.");
        }
        byte[] bytes = text.getBytes(UTF_8);
        return new ToolContent() {
            @Override
            public long size() {
                return bytes.length;
            }

            @Override
            public InputStream open() {
                return new ByteArrayInputStream(bytes);
            }
        };
    }

    private void addAll(Map<?, ?> given) {
        given.forEach((key, value) -> {
            String name = fold(String.valueOf(key));
            if (given.size() == 1 && WRAPPERS.contains(name) && value instanceof Map<?, ?> inner) {
                addAll(inner);
            } else if (value != null) {
                Optional<String> field = fieldFor(name);
                if (field.isPresent()) {
                    add(field.get(), name, value);
                } else if (!changesNothing(name, value)) {
                    throw new MikanException(
                            Kind.INVALID,
                            "The tool " + tool.name() + " has no field " + Text.quoted(String.valueOf(key))
                                    + ", so nothing was done. Use " + String.join(", ", tool.parameters()) + ".");
                }
            }
        });
    }

    private Optional<String> fieldFor(String name) {
        return tool.parameters().stream()
                .filter(field -> fold(field).equals(name)
                        || ALIASES.getOrDefault(field, Set.of()).contains(name))
                .findFirst();
    }

    private boolean changesNothing(String name, Object value) {
        // For a tool that changes a file, these are orders: "overwrite": false, "insert_line": 0.
        boolean isOrder = FILE_CHANGERS.contains(tool.name())
                && !OFF_BY_DEFAULT.contains(name)
                && Set.of("false", "0", "0.0").contains(word(value));
        return REMARKS.contains(name)
                || (isBlank(value) && !isOrder)
                || (name.equals("encoding") && fold(value.toString()).equals("utf8"));
    }

    private static boolean isBlank(Object value) {
        return value.equals(List.of()) || value.equals(Map.of()) || BLANKS.contains(word(value));
    }

    private void add(String field, String givenName, Object given) {
        Object value = switch (tool.typeOf(field)) {
            case "string" -> text(field, given);
            case "array" -> names(given);
            case "boolean" -> flag(given);
            default -> number(field, givenName, given);
        };
        Object other = value == null ? null : values.put(field, value);
        if (other != null && !other.equals(value)) {
            throw new MikanException(
                    Kind.INVALID,
                    "Two fields stand for '" + field + "', with different values. Give only '" + field + "'.");
        }
    }

    private @Nullable Object text(String field, Object value) {
        if (value instanceof Integer || value instanceof Long) {
            return value.toString();
        }
        if (field.equals("command") && value instanceof List<?> list && !list.isEmpty()) {
            List<String> words = list.stream().map(String::valueOf).toList();
            // Several items that begin with a whole command could be meant in sequence, or as one. That is refused.
            return words.size() == 1
                    ? words.getFirst()
                    : words.getFirst().contains(" ")
                            ? value
                            : Command.ofArguments(words).script();
        }
        if (value instanceof String text && !VERBATIM.contains(field)) {
            return text.isBlank() ? null : field.equals("action") ? action(text) : text;
        }
        return value;
    }

    private String action(String given) {
        return ACTIONS.getOrDefault(tool.name(), Map.of()).entrySet().stream()
                .filter(action -> action.getValue().contains(fold(given)))
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(word(given));
    }

    /** A list of names. It may come as one string: as JSON, or with spaces or commas between the names. */
    private static @Nullable Object names(Object value) {
        if (value instanceof List<?> items) {
            List<?> names = items.stream()
                    .filter(item -> item != null && !item.equals(""))
                    .map(item -> item instanceof Integer ? item.toString() : item)
                    .toList();
            return names.isEmpty() ? null : names;
        }
        if (!(value instanceof String || value instanceof Integer)) {
            return isBlank(value) ? null : value;
        }
        String text = value.toString();
        // One character is a name, even a space, a comma or a zero.
        if (text.length() == 1) {
            return List.of(text);
        }
        if (text.startsWith("[")) {
            try {
                return names(JSON.readValue(text, List.class));
            } catch (JacksonException e) {
                // It is no JSON, so the bracket is a name.
            }
        }
        return isBlank(text) ? null : List.of(text.strip().split("(?<=\\S),\\s*|\\s+", 0));
    }

    private static @Nullable Object flag(Object value) {
        if (isBlank(value) || word(value).equals("no")) {
            return null;
        }
        return Set.of("true", "yes", "1").contains(word(value)) ? true : value;
    }

    private static @Nullable Object number(String field, String givenName, Object value) {
        if (isBlank(value)) {
            return null;
        }
        if (field.equals("timeout") || field.equals("wait")) {
            String time = word(value) + (givenName.equals("timeoutms") ? "ms" : "");
            return Durations.parse(time)
                    .<Object>map(duration -> duration.toMillis() / 1000.0)
                    .orElse(value instanceof String || givenName.equals("timeoutms") ? time : value);
        }
        return value instanceof String text ? text.strip() : value;
    }

    private static String word(Object value) {
        return value.toString().strip().toLowerCase(Locale.ROOT);
    }

    /** Makes {@code old_text}, {@code OldText} and {@code oldText} one name. */
    private static String fold(String name) {
        return word(name).replace("_", "").replace("-", "");
    }
}
