package dev.mikan.tools.springai;

import dev.mikan.Sandbox;
import dev.mikan.tools.AgentTools;
import dev.mikan.tools.ToolResult;
import java.util.List;
import java.util.Map;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.definition.DefaultToolDefinition;
import org.springframework.ai.tool.definition.ToolDefinition;
import tools.jackson.databind.json.JsonMapper;

/**
 * Turns a sandbox into Spring AI's tools.
 *
 * {@snippet :
 * chatClient.prompt("Make the tests pass").tools(SpringAiTools.of(sandbox)).call().content();
 * }
 */
public final class SpringAiTools {
    private SpringAiTools() {}

    /**
     * The tools. A call gives {@code {"output": TEXT}}, or {@code {"error": TEXT}} for a failed command or a refusal; it
     * does not throw. Spring AI's tool results are text, so {@code read} refuses pictures.
     */
    public static List<ToolCallback> of(Sandbox sandbox) {
        AgentTools tools = AgentTools.of(sandbox).withoutPictures();
        return tools.definitions().stream()
                .<ToolCallback>map(tool -> new Callback(
                        tools, new DefaultToolDefinition(tool.name(), tool.description(), tool.inputSchemaJson())))
                .toList();
    }

    private record Callback(AgentTools tools, ToolDefinition definition) implements ToolCallback {
        @Override
        public ToolDefinition getToolDefinition() {
            return definition;
        }

        /** The result is JSON, because Spring AI's client for Gemini parses it. */
        @Override
        public String call(String arguments) {
            ToolResult result = tools.call(definition.name(), arguments);
            return JsonMapper.shared().writeValueAsString(Map.of(result.isError() ? "error" : "output", result.text()));
        }
    }
}
