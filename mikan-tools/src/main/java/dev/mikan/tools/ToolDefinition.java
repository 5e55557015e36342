package dev.mikan.tools;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;

/**
 * A tool, as a model is told of it.
 *
 * @param inputSchema a JSON Schema for an object whose properties are strings, numbers, booleans and arrays of strings
 * @param annotations hints for the host program, such as {@code readOnlyHint}
 */
public record ToolDefinition(
        String name,
        String title,
        String description,
        Map<String, Object> inputSchema,
        Map<String, Boolean> annotations) {

    /** Reads the resource {@code NAME.json}. */
    static ToolDefinition load(String name) {
        return JsonMapper.shared()
                .readValue(ToolDefinition.class.getResourceAsStream(name + ".json"), ToolDefinition.class);
    }

    /** The input schema as JSON text. */
    public String inputSchemaJson() {
        return JsonMapper.shared().writeValueAsString(inputSchema);
    }

    ToolDefinition withDescription(String text) {
        return new ToolDefinition(name, title, text, inputSchema, annotations);
    }

    List<String> parameters() {
        return properties().keySet().stream().map(Object::toString).toList();
    }

    /** A parameter's JSON type, such as {@code string}. */
    String typeOf(String parameter) {
        return String.valueOf(((Map<?, ?>) requireNonNull(properties().get(parameter))).get("type"));
    }

    private Map<?, ?> properties() {
        return (Map<?, ?>) requireNonNull(inputSchema.get("properties"));
    }
}
