package dev.mikan.app.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.Base64;
import java.util.List;

/** The one user of a sandbox, whom programs written for E2B know as {@code user}, at home in {@code /home/user}. */
final class GuestUser {
    private static final String E2B_NAME = "user";
    private static final String E2B_HOME = Sandboxes.TEMPORARY_HOME;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final Sandbox sandbox;
    private volatile String home = "";
    private volatile String ownName = "";

    GuestUser(Sandbox sandbox) {
        this.sandbox = sandbox;
    }

    /** E2B's path, in a mode that can mount the home there. */
    String home() {
        if (home.isEmpty()) {
            home = sandbox.config().capabilities().contains(Capability.WORKSPACE_MOUNT)
                    ? E2B_HOME
                    : sandbox.files().stat("~").path();
        }
        return home;
    }

    /** The absolute path. As at E2B, a relative one starts at the home. */
    String resolve(String path) {
        for (String start : List.of("~", ".", E2B_HOME)) {
            if (path.equals(start) || path.startsWith(start + "/")) {
                return home() + path.substring(start.length());
            }
        }
        return path.startsWith("/") ? path : path.isEmpty() ? home() : home() + "/" + path;
    }

    /** Refuses a request whose {@code Authorization} header names another user. */
    void check(Call call) {
        String header = call.header("Authorization");
        if (!header.startsWith("Basic ")) {
            return;
        }
        try {
            check(new String(Base64.getDecoder().decode(header.substring(6)), UTF_8).split(":", 2)[0]);
        } catch (IllegalArgumentException e) {
            throw new E2bError(E2bError.Code.INVALID, "The user in the Authorization header is not Base64. Encode it.");
        }
    }

    /** Refuses a name other than E2B's and the user's own. An empty one stands for the default. */
    void check(String name) {
        if (name.isEmpty() || name.equals(E2B_NAME)) {
            return;
        }
        if (ownName.isEmpty()) {
            ownName = Text.line(sandbox.run(Command.of("id -un").withTimeout(TIMEOUT))
                    .stdout()
                    .strip());
        }
        if (!name.equals(ownName)) {
            throw E2bError.lacks(
                    "running as another user",
                    "Leave the user " + Text.quoted(name) + " out: this sandbox has only " + Text.quoted(ownName)
                            + ".");
        }
    }
}
