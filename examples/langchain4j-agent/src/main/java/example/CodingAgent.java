package example;

import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.service.AiServices;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.tools.langchain4j.LangChain4jTools;
import java.nio.file.Path;

/** Gives a model a sandbox and a task, and prints its answer. */
public final class CodingAgent {
    interface Assistant {
        String work(String task);
    }

    public static void main(String[] arguments) {
        if (arguments.length != 4) {
            System.err.println("Usage: CodingAgent MODE WORKSPACE MODEL TASK");
            System.exit(2);
        }
        ChatModel model = OpenAiChatModel.builder()
                .baseUrl(System.getenv("OPENAI_BASE_URL"))
                .apiKey(System.getenv("OPENAI_API_KEY"))
                .modelName(arguments[2])
                .build();
        try (Sandboxes sandboxes = Sandboxes.builder()
                .mode(arguments[0])
                .workspace(Path.of(arguments[1]))
                .open()) {
            Sandbox sandbox = sandboxes.conversation("coding-agent");
            Assistant assistant = AiServices.builder(Assistant.class)
                    .chatModel(model)
                    .tools(LangChain4jTools.of(sandbox))
                    .build();
            System.out.println(assistant.work(arguments[3]));
        }
    }
}
