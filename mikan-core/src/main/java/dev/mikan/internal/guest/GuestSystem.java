package dev.mikan.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.spi.ShellConnector;
import java.io.IOException;

/** Makes an image's system fit for work without capabilities, in the containers and pods that mikan makes. */
public final class GuestSystem {
    private static final byte[] SCRIPT =
            GuestScript.load(GuestSystem.class, "prepare-system.sh").text().getBytes(UTF_8);

    private GuestSystem() {}

    /** Has a shell that was just opened do so first. That costs no request to the engine, and no command can overtake it. */
    public static ShellConnector.Channel prepare(ShellConnector.Channel shell) throws IOException {
        try {
            shell.write(SCRIPT, 0, SCRIPT.length);
            return shell;
        } catch (IOException e) {
            shell.close();
            throw e;
        }
    }
}
