package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;

/** A bot that gives each chat its own sandbox. Lines such as {@code alice: ls} stand in for a chat platform. */
public final class ChatBot {
    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2) {
            System.err.println("Usage: ChatBot MODE WORKSPACE, such as: ChatBot image:alpine /tmp/chats");
            System.exit(2);
        }
        try (Sandboxes sandboxes = Sandboxes.builder()
                .mode(arguments[0])
                .workspace(Path.of(arguments[1]))
                .open()) {
            var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String line; (line = lines.readLine()) != null; ) {
                String[] parts = line.split(": ", 2);
                if (parts.length == 2) {
                    String reply = answer(sandboxes, parts[0], parts[1]);
                    reply.lines().forEach(text -> System.out.println("[" + parts[0] + "] " + text));
                } else {
                    System.err.println("Write CHAT: MESSAGE, such as: alice: echo hello");
                }
            }
        }
    }

    private static String answer(Sandboxes sandboxes, String chat, String message) {
        try {
            Sandbox sandbox = sandboxes.conversation(chat);
            // mikan answers chat commands such as /pi-sandbox. A real bot would hand the rest to its model.
            return sandbox.chat(new ChatMessage(message, true, false)).orElseGet(() -> run(sandbox, message));
        } catch (MikanException e) {
            return e.getMessage();
        }
    }

    private static String run(Sandbox sandbox, String script) {
        Result result = sandbox.run(Command.of(script).withTimeout(Duration.ofSeconds(30)));
        String output = sandbox.vault().mask().apply(result.stdout() + result.stderr());
        if (result.succeeded()) {
            return output;
        }
        String ending = result.outcome() instanceof Outcome.Exited exited
                ? "exit code " + exited.code()
                : result.outcome().label();
        return (output + "(" + ending + ")").strip();
    }
}
