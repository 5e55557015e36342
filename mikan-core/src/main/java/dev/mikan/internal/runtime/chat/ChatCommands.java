package dev.mikan.internal.runtime.chat;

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
    private static final Pattern COMMAND =
            Pattern.compile("/(?:pi-)?(sandbox|login)(?:@[\\w.-]+)?(?=\\s|$)", Pattern.CASE_INSENSITIVE);
    private static final Pattern TRAILING_BOT = Pattern.compile("@[\\w.-]+$");
    private static final Pattern SPACE = Pattern.compile("\\s+");
    private static final int MAX_ARGUMENT_CHARS = 1000;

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
        if (!command.lookingAt()) {
            return Optional.empty();
        }
        // However long, it is a command: what follows /login may be a pasted secret, which must not go on to a model.
        String rest = text.substring(command.end(), Math.min(text.length(), command.end() + MAX_ARGUMENT_CHARS));
        List<String> arguments = SPACE.splitAsStream(TRAILING_BOT.matcher(rest).replaceFirst(""))
                .filter(word -> !word.isEmpty())
                .toList();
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
