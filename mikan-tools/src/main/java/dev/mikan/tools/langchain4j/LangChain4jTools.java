package dev.mikan.tools.langchain4j;

import static java.util.Objects.requireNonNullElse;

import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.message.Content;
import dev.langchain4j.data.message.ImageContent;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.invocation.InvocationContext;
import dev.langchain4j.service.tool.ToolExecutionResult;
import dev.langchain4j.service.tool.ToolExecutor;
import dev.mikan.Sandbox;
import dev.mikan.tools.AgentTools;
import dev.mikan.tools.ToolDefinition;
import dev.mikan.tools.ToolResult;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;

/**
 * Turns a sandbox into LangChain4j's tools. A failed command or a refusal is a result with {@code isError}; it does not
 * throw.
 *
 * {@snippet :
 * AiServices.builder(Assistant.class).chatModel(model).tools(LangChain4jTools.of(sandbox)).build();
 * }
 */
public final class LangChain4jTools {
    private LangChain4jTools() {}

    /** The tools, for any model. {@code read} refuses pictures, which OpenAI's chat API does not take from a tool. */
    public static Map<ToolSpecification, ToolExecutor> of(Sandbox sandbox) {
        return adapt(AgentTools.of(sandbox).withoutPictures());
    }

    /** The tools, for a model that takes a picture as a tool's result. */
    public static Map<ToolSpecification, ToolExecutor> withPictures(Sandbox sandbox) {
        return adapt(AgentTools.of(sandbox));
    }

    private static Map<ToolSpecification, ToolExecutor> adapt(AgentTools tools) {
        var adapted = new LinkedHashMap<ToolSpecification, ToolExecutor>();
        for (ToolDefinition tool : tools.definitions()) {
            String json = JsonMapper.shared()
                    .writeValueAsString(Map.of(
                            "name", tool.name(), "description", tool.description(), "parameters", tool.inputSchema()));
            adapted.put(ToolSpecification.fromJson(json), new Executor(tools, tool.name()));
        }
        return adapted;
    }

    private record Executor(AgentTools tools, String name) implements ToolExecutor {
        @Override
        public String execute(ToolExecutionRequest request, Object memoryId) {
            return call(request).text();
        }

        @Override
        public ToolExecutionResult executeWithContext(ToolExecutionRequest request, InvocationContext context) {
            ToolResult result = call(request);
            var contents = new ArrayList<Content>();
            result.picture()
                    .ifPresent(picture -> contents.add(ImageContent.from(picture.base64(), picture.mimeType())));
            if (!result.text().isEmpty()) {
                contents.add(TextContent.from(result.text()));
            }
            return ToolExecutionResult.builder()
                    .isError(result.isError())
                    .resultContents(contents)
                    .build();
        }

        private ToolResult call(ToolExecutionRequest request) {
            return tools.call(name, requireNonNullElse(request.arguments(), ""));
        }
    }
}
