package dev.mikan.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.http.Problem.Code;
import dev.mikan.state.PrivateFiles;
import dev.mikan.text.Hex;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The operator's token, and the conversations' tokens. Each of those is one file that holds its hash, so that several
 * servers on one state directory need no lock, and a revocation holds in all of them at once.
 */
final class Tokens {
    private static final Pattern BEARER = Pattern.compile("(?i:bearer) +(\\S+) *");
    private static final Pattern SENDABLE = Pattern.compile("[!-~]+");

    /** The conversation's hash, the token's file name and the secret. */
    private static final Pattern SCOPED = Pattern.compile("mikan_([0-9a-f]{32})_([0-9a-f]{12})_[0-9a-f]{48}");

    private final Path directory;
    private final byte[] operatorHash;

    /** Who a token belongs to: the operator, or the conversation with this hash. */
    record Caller(Optional<String> scope) {
        static final Caller OPERATOR = new Caller(Optional.empty());

        boolean isOperator() {
            return scope.isEmpty();
        }

        boolean mayReach(ConversationId conversation) {
            return isOperator() || scope.get().equals(scopeOf(conversation));
        }
    }

    Tokens(Path state, Optional<String> configured) {
        directory = state.resolve("tokens");
        String operator = configured.orElseGet(() -> stored(operatorFile(state)));
        if (!SENDABLE.matcher(operator).matches()) {
            throw new MikanException(
                    Kind.INVALID,
                    (configured.isPresent() ? "MIKAN_API_TOKEN" : operatorFile(state))
                            + " must hold one word of ASCII. Correct it, or remove it to have a token generated.");
        }
        operatorHash = hash(operator);
    }

    static Path operatorFile(Path state) {
        return state.resolve("api-token");
    }

    Caller identify(@Nullable String authorization) {
        Matcher bearer = BEARER.matcher(authorization == null ? "" : authorization);
        if (!bearer.matches()) {
            throw new Problem(
                    Code.UNAUTHORIZED,
                    "A token is needed. Send 'Authorization: Bearer TOKEN', with MIKAN_API_TOKEN or the file api-token"
                            + " in the state directory.");
        }
        byte[] hash = hash(bearer.group(1));
        if (MessageDigest.isEqual(hash, operatorHash)) {
            return Caller.OPERATOR;
        }
        Matcher scoped = SCOPED.matcher(bearer.group(1));
        if (scoped.matches()
                && PrivateFiles.read(directory.resolve(scoped.group(1)).resolve(scoped.group(2)))
                        .filter(stored -> MessageDigest.isEqual(hash, stored))
                        .isPresent()) {
            return new Caller(Optional.of(scoped.group(1)));
        }
        throw Problem.wrongToken();
    }

    String issue(ConversationId conversation) {
        String name = Hex.random(6);
        String token = "mikan_" + scopeOf(conversation) + "_" + name + "_" + Hex.random(24);
        PrivateFiles.write(directory.resolve(scopeOf(conversation)).resolve(name), hash(token));
        return token;
    }

    void revokeAll(ConversationId conversation) {
        // The directory stays, because another request may be writing a new token into it.
        PrivateFiles.entries(directory.resolve(scopeOf(conversation))).forEach(PrivateFiles::delete);
    }

    private static String scopeOf(ConversationId conversation) {
        return Hex.sha256(conversation.value()).substring(0, 32);
    }

    private static byte[] hash(String token) {
        return Hex.sha256(token).getBytes(US_ASCII);
    }

    private static String stored(Path file) {
        if (Files.notExists(file)) {
            Path draft = file.resolveSibling(PrivateFiles.TEMPORARY_PREFIX + Hex.random(8));
            PrivateFiles.write(draft, (Hex.random(32) + "\n").getBytes(US_ASCII));
            try {
                // Unlike a rename, a link never replaces the token of a server that started at the same moment.
                Files.createLink(file, draft);
            } catch (FileAlreadyExistsException e) {
                // That server's token holds for both.
            } catch (IOException e) {
                throw PrivateFiles.failure("create", file, e);
            } finally {
                PrivateFiles.delete(draft);
            }
        }
        return new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8).strip();
    }
}
