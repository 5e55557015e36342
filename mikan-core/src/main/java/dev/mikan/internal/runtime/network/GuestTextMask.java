package dev.mikan.internal.runtime.network;

import dev.mikan.MikanException;
import dev.mikan.SecretMask;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.util.Text;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Makes the hosts and paths that a guest chose fit for a record: masked, on one line, and of bounded length. */
final class GuestTextMask {
    private static final int MAX_REQUEST_CHARS = 1024;

    private final UnaryOperator<String> mask;

    private GuestTextMask(UnaryOperator<String> mask) {
        this.mask = mask;
    }

    static GuestTextMask of(Supplier<SecretMask> vault) {
        try {
            return new GuestTextMask(vault.get()::apply);
        } catch (MikanException e) {
            return new GuestTextMask(text -> text.isEmpty() ? "" : "(withheld)");
        }
    }

    /** Cuts a long request at a slash, so that the start of a value which was cut in two is unlikely to be left. */
    static String bounded(String request) {
        return request.length() <= MAX_REQUEST_CHARS
                ? request
                : request.substring(0, request.lastIndexOf('/', MAX_REQUEST_CHARS) + 1) + "...";
    }

    /** It is masked before it is put in lower case, which would hide a value from the mask. */
    String host(String host) {
        String masked = mask.apply(host);
        return HostRule.canonicalName(masked).orElseGet(() -> Text.line(masked));
    }

    String request(String request) {
        return Text.line(mask.apply(request));
    }
}
