package dev.mikan.app.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.wire.OwnTokens;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.RequestFields;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;

/** The links of the SDKs' {@code downloadUrl} and {@code uploadUrl}. Each is for one path, and is signed with a sandbox's token. */
final class SignedLinks {
    private SignedLinks() {}

    /** The sandbox whose token signed the request. A link does not name it, so each is tried. */
    static E2bSandbox find(Call call, E2bSandboxes sandboxes) {
        RequestFields query = TransferRoutes.query(call);
        Optional<Long> expires = query.count("signature_expiration", 0);
        String before = query.text("path").orElse("") + (call.method().equals("GET") ? ":read:" : ":write:")
                + query.text("username").orElse("") + ":";
        String after = expires.map(seconds -> ":" + seconds).orElse("");
        String offered = query.text("signature").orElse("");
        return sandboxes
                .findByToken(token -> OwnTokens.isEqual(offered, signature(before + token + after)))
                .filter(found -> expires.orElse(Long.MAX_VALUE) >= Instant.now().getEpochSecond())
                .orElseThrow(() -> new E2bError(
                        Code.UNAUTHENTICATED,
                        "The link is wrong or has expired, or its sandbox has ended. Make another."));
    }

    private static String signature(String text) {
        return "v1_"
                + Base64.getEncoder()
                        .withoutPadding()
                        .encodeToString(Hex.newSha256().digest(text.getBytes(UTF_8)));
    }
}
