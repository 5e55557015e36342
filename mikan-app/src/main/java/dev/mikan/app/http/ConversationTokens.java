package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.app.audit.TokensChanged;
import dev.mikan.app.wire.OwnTokens;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;

/**
 * Tokens that give access to one conversation. Each is a file that holds its hash, so processes that share a state
 * directory need no lock, and a revocation takes effect in all of them at once.
 */
final class ConversationTokens {
    private static final int MAX_WRITE_ATTEMPTS = 5;

    private final Path state;

    /** A token that was valid when its request arrived. */
    record Grant(String scope, Path file) implements Caller {
        @Override
        public boolean mayReach(ConversationId conversation) {
            return scope.equals(StateDirectory.tokenScope(conversation));
        }

        @Override
        public boolean isRevoked() {
            return Files.notExists(file);
        }
    }

    ConversationTokens(Path state) {
        this.state = state;
    }

    String issue(ConversationId conversation, Consumer<Event> audit) {
        String name = Hex.random(6);
        String token = "mikan_" + StateDirectory.tokenScope(conversation) + "_" + name + "_" + Hex.random(24);
        store(
                StateDirectory.tokens(state, StateDirectory.tokenScope(conversation))
                        .resolve(name),
                hash(token));
        audit.accept(new TokensChanged(conversation, "issue"));
        return token;
    }

    /**
     * Revokes the conversation's tokens. Every server then refuses them, and cancels the commands that they started.
     */
    void revokeAll(ConversationId conversation, Consumer<Event> audit) {
        PrivateFiles.entries(StateDirectory.tokens(state, StateDirectory.tokenScope(conversation)))
                .forEach(PrivateFiles::delete);
        audit.accept(new TokensChanged(conversation, "revoke"));
    }

    Optional<Grant> find(String token) {
        Matcher parts = OwnTokens.CONVERSATION_TOKEN.matcher(token);
        if (!parts.matches()) {
            return Optional.empty();
        }
        Path file = StateDirectory.tokens(state, parts.group(1)).resolve(parts.group(2));
        return PrivateFiles.read(file)
                .filter(stored -> MessageDigest.isEqual(hash(token), stored))
                .map(stored -> new Grant(parts.group(1), file));
    }

    /** A purge in any process may delete the conversation's directory during the write, which then starts again. */
    private static void store(Path file, byte[] hash) {
        for (int attempt = 1; ; attempt++) {
            try {
                PrivateFiles.write(file, hash);
                return;
            } catch (MikanException e) {
                // Creating a directory throws the second if another thread created it and a purge then deleted it.
                boolean vanished = e.getCause() instanceof NoSuchFileException
                        || e.getCause() instanceof FileAlreadyExistsException;
                if (!vanished || attempt == MAX_WRITE_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    static byte[] hash(String token) {
        return Hex.sha256(token).getBytes(US_ASCII);
    }
}
