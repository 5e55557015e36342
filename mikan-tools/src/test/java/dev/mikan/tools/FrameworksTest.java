package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ImageContent;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.json.JsonArraySchema;
import dev.langchain4j.model.chat.request.json.JsonEnumSchema;
import dev.langchain4j.model.chat.request.json.JsonStringSchema;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.tool.ToolExecutor;
import dev.mikan.tools.langchain4j.LangChain4jTools;
import dev.mikan.tools.springai.SpringAiTools;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.messages.AssistantMessage;
import org.springframework.ai.chat.messages.ToolResponseMessage;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.model.Generation;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.ToolCallingChatOptions;

/** Each framework's own tool-calling loop, driven by a model that follows a script. */
class FrameworksTest extends ToolsFixture {
    private record Step(String tool, String arguments) {}

    private static final List<Step> SCRIPT = List.of(
            new Step("bash", "{\"command\": \"echo {orange,lemon} >fruit; echo made\"}"),
            new Step("read", "{\"path\": \"fruit\"}"),
            new Step("bash", "{\"command\": \"echo oops >&2; exit 3\"}"),
            new Step("bash", "{\"command\": "),
            new Step("read", "{\"path\": \"picture.png\"}"));

    interface Assistant {
        String chat(String message);
    }

    @BeforeAll
    void drawPicture() throws IOException {
        ImageIO.write(
                new BufferedImage(50, 50, BufferedImage.TYPE_INT_RGB),
                "png",
                workspace.resolve("picture.png").toFile());
    }

    @Test
    void springAiRunsACommandAndReadsAFileAndAFailureIsAResult() {
        var seen = new ArrayList<String>();
        Iterator<Step> script = SCRIPT.iterator();
        var model = new ChatModel() {
            @Override
            public ChatOptions getOptions() {
                return ToolCallingChatOptions.builder().build();
            }

            @Override
            public ChatResponse call(Prompt prompt) {
                assertThat(((ToolCallingChatOptions) prompt.getOptions()).getToolCallbacks())
                        .hasSize(8);
                if (prompt.getInstructions().getLast() instanceof ToolResponseMessage results) {
                    seen.add(results.getResponses().getFirst().responseData());
                }
                var message = AssistantMessage.builder().content("done");
                if (script.hasNext()) {
                    Step step = script.next();
                    message.toolCalls(List.of(new AssistantMessage.ToolCall(
                            "call" + seen.size(), "function", step.tool(), step.arguments())));
                }
                return new ChatResponse(List.of(new Generation(message.build())));
            }
        };

        String answer = ChatClient.create(model)
                .prompt("Go")
                .tools(SpringAiTools.of(sandbox))
                .call()
                .content();

        assertThat(answer).isEqualTo("done");
        assertThat(seen)
                .hasSize(5)
                .startsWith(
                        "{\"output\":\"made\\n\"}",
                        "{\"output\":\"orange lemon\\n\"}",
                        "{\"error\":\"oops\\n[Exit code 3.]\"}");
        assertThat(seen.get(3)).startsWith("{\"error\":\"The arguments are not");
        assertThat(seen.get(4)).contains("pictures cannot be shown");
    }

    @Test
    void langChain4jRunsACommandAndReadsAFileAndAFailureIsAResult() {
        List<ToolExecutionResultMessage> seen = runLangChain4j(LangChain4jTools.of(sandbox), SCRIPT);

        assertThat(seen)
                .extracting(ToolExecutionResultMessage::text)
                .startsWith("made\n", "orange lemon\n", "oops\n[Exit code 3.]");
        assertThat(seen)
                .extracting(ToolExecutionResultMessage::isError)
                .containsExactly(false, false, true, true, true);
        assertThat(seen.get(4).text()).contains("pictures cannot be shown");
    }

    @Test
    void langChain4jPassesOnAPictureWhenAskedToAndOutputThatIsOnlyWhiteSpace() {
        List<ToolExecutionResultMessage> seen = runLangChain4j(
                LangChain4jTools.withPictures(sandbox),
                List.of(SCRIPT.getLast(), new Step("bash", "{\"command\": \"echo\"}")));

        assertThat(((ImageContent) seen.getFirst().contents().getFirst())
                        .image()
                        .mimeType())
                .isEqualTo("image/png");
        assertThat(seen.getLast().isError()).isFalse();
        // Anthropic's API refuses a block of text that is blank.
        assertThat(seen.getLast().text()).isNotBlank();
    }

    @Test
    void langChain4jGetsTheWholeSchema() {
        ToolSpecification job = LangChain4jTools.of(sandbox).keySet().stream()
                .filter(tool -> tool.name().equals("job"))
                .findFirst()
                .orElseThrow();

        assertThat(job.parameters().required()).containsExactly("action");
        assertThat(((JsonEnumSchema) job.parameters().properties().get("action")).enumValues())
                .contains("output", "kill");
        assertThat(job.parameters().properties().get("offset").description()).contains("offset");
    }

    @Test
    void langChain4jGetsTheKeysOfATerminalAsAnArrayOfStrings() {
        ToolSpecification terminal = LangChain4jTools.of(sandbox).keySet().stream()
                .filter(tool -> tool.name().equals("terminal"))
                .findFirst()
                .orElseThrow();

        assertThat(((JsonArraySchema) terminal.parameters().properties().get("keys")).items())
                .isInstanceOf(JsonStringSchema.class);
    }

    private static List<ToolExecutionResultMessage> runLangChain4j(
            Map<ToolSpecification, ToolExecutor> tools, List<Step> steps) {
        var seen = new ArrayList<ToolExecutionResultMessage>();
        Iterator<Step> script = steps.iterator();
        var model = new dev.langchain4j.model.chat.ChatModel() {
            @Override
            public dev.langchain4j.model.chat.response.ChatResponse doChat(ChatRequest request) {
                assertThat(request.toolSpecifications()).hasSize(8);
                if (request.messages().getLast() instanceof ToolExecutionResultMessage result) {
                    seen.add(result);
                }
                AiMessage message = AiMessage.from("done");
                if (script.hasNext()) {
                    Step step = script.next();
                    message = AiMessage.from(ToolExecutionRequest.builder()
                            .id("call" + seen.size())
                            .name(step.tool())
                            .arguments(step.arguments())
                            .build());
                }
                return dev.langchain4j.model.chat.response.ChatResponse.builder()
                        .aiMessage(message)
                        .build();
            }
        };

        assertThat(AiServices.builder(Assistant.class)
                        .chatModel(model)
                        .tools(tools)
                        .build()
                        .chat("Go"))
                .isEqualTo("done");
        return seen;
    }
}
