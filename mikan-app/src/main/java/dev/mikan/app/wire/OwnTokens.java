package dev.mikan.app.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells the API's tokens from other programs' credentials, so that they are never passed on. */
public final class OwnTokens {
    /** An {@code Authorization} header. The group is the token. */
    public static final Pattern BEARER = Pattern.compile("(?i:bearer) +(\\S+) *");

    /** A conversation's token: the conversation's hash, the token's file name and the secret. */
    public static final Pattern CONVERSATION_TOKEN =
            Pattern.compile("mikan_([0-9a-f]{32})_([0-9a-f]{12})_[0-9a-f]{48}");

    private final Path state;
    private final Optional<String> configured;

    public OwnTokens(Path state, Optional<String> configured) {
        this.state = state;
        this.configured = configured;
    }

    /** The operator's token, if this environment gives one. */
    public static Optional<String> configured(Map<String, String> environment) {
        return Optional.ofNullable(environment.get("MIKAN_API_TOKEN"))
                .map(String::strip)
                .filter(value -> !value.isEmpty());
    }

    /** Where the operator's token is kept when none is configured. */
    public static Path operatorFile(Path state) {
        return state.resolve("api-token");
    }

    /** The token in a file, which gets {@code fresh} if it is missing. */
    public static String readOrCreate(Path file, String fresh) {
        if (Files.notExists(file)) {
            Path draft = file.resolveSibling(PrivateFiles.TEMPORARY_PREFIX + Hex.random(8));
            PrivateFiles.write(draft, (fresh + "\n").getBytes(UTF_8));
            try {
                // Unlike a rename, a link never replaces the token of a server that started at the same moment.
                Files.createLink(file, draft);
            } catch (FileAlreadyExistsException e) {
                // Another server created it first. Use its token.
            } catch (IOException e) {
                throw PrivateFiles.failure("create", file, e);
            } finally {
                PrivateFiles.delete(draft);
            }
        }
        return new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8).strip();
    }

    /** Refuses a token that no header could carry. {@code source} is the file or variable that it came from. */
    public static void checkSendable(String token, String source) {
        if (!token.matches("[!-~]+")) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    source + " must hold one word of ASCII. Correct it, or remove it to have a token generated.");
        }
    }

    /** Whether an {@code Authorization} header holds a token of this server, or of another on its state directory. */
    public boolean isIn(String authorization) {
        Matcher bearer = BEARER.matcher(authorization);
        if (!bearer.matches()) {
            return false;
        }
        String token = bearer.group(1);
        return CONVERSATION_TOKEN.matcher(token).matches()
                || configured.filter(operator -> isEqual(token, operator)).isPresent()
                || PrivateFiles.read(operatorFile(state))
                        .filter(stored -> isEqual(token, new String(stored, UTF_8).strip()))
                        .isPresent();
    }

    /** Compares in constant time. */
    public static boolean isEqual(String offered, String secret) {
        return MessageDigest.isEqual(offered.getBytes(UTF_8), secret.getBytes(UTF_8));
    }
}
