package dev.mikan.chat;

import dev.mikan.ChatMessage;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Recognises chat commands, so that every front door has the same ones. */
public final class ChatCommands {
    private static final Pattern COMMAND = Pattern.compile(
            "/(?:pi-)?(sandbox|login)(?:@[\\w.-]+)?(?:\\s+(.*?))??(?:\\s+@[\\w.-]+)?",
            Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    private static final int LONGEST = 1000;

    private final SandboxCommand sandbox;
    private final LoginCommand login;

    public ChatCommands(SandboxCommand sandbox, LoginCommand login) {
        this.sandbox = sandbox;
        this.login = login;
    }

    /** The reply, which is also where a refusal goes; or nothing if the message is no chat command. */
    public Optional<String> handle(ConversationId id, Sandbox target, ChatMessage message) {
        String text = message.text().strip();
        Matcher command = COMMAND.matcher(text);
        if (text.length() > LONGEST || !command.matches()) {
            return Optional.empty();
        }
        List<String> arguments =
                command.group(2) == null ? List.of() : List.of(command.group(2).split("\\s+", -1));
        try {
            return Optional.of(
                    command.group(1).equalsIgnoreCase("login")
                            ? login.handle(id, arguments, message)
                            : sandbox.handle(target, arguments, message));
        } catch (MikanException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }
}
