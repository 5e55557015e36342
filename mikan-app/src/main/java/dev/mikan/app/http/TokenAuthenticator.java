package dev.mikan.app.http;

import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.wire.OwnTokens;
import dev.mikan.internal.util.Hex;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.regex.Matcher;
import org.jspecify.annotations.Nullable;

/** Identifies a request's caller from its bearer token: the operator, or the holder of a conversation's token. */
final class TokenAuthenticator {
    private final ConversationTokens conversations;
    private final byte[] operatorHash;

    /** Private, so that the only way to get one is to show the operator's token. */
    private static final class Operator implements Caller {
        @Override
        public boolean isOperator() {
            return true;
        }
    }

    TokenAuthenticator(Path state, Optional<String> configured) {
        conversations = new ConversationTokens(state);
        String operator =
                configured.orElseGet(() -> OwnTokens.readOrCreate(OwnTokens.operatorFile(state), Hex.random(32)));
        OwnTokens.checkSendable(
                operator,
                configured.isPresent()
                        ? "MIKAN_API_TOKEN"
                        : OwnTokens.operatorFile(state).toString());
        operatorHash = ConversationTokens.hash(operator);
    }

    Caller identify(@Nullable String authorization) {
        Matcher bearer = OwnTokens.BEARER.matcher(authorization == null ? "" : authorization);
        if (!bearer.matches()) {
            throw new Problem(
                    Code.UNAUTHORIZED,
                    "A token is needed. Send 'Authorization: Bearer TOKEN', with MIKAN_API_TOKEN or the file api-token"
                            + " in the state directory.");
        }
        if (MessageDigest.isEqual(ConversationTokens.hash(bearer.group(1)), operatorHash)) {
            return new Operator();
        }
        return conversations.find(bearer.group(1)).orElseThrow(Problem::wrongToken);
    }
}
