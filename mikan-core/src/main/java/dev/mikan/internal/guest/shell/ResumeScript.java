package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Does a {@link ShellConnector.Resumer}'s work in a container, by sending resume.sh to a shell there. */
public final class ResumeScript {
    private static final String SCRIPT =
            GuestScript.load(ResumeScript.class, "resume.sh").text();
    private static final long TIMEOUT_SECONDS = 2;

    private ResumeScript() {}

    /** Runs the script in a new shell, which the engine can start although every other process is stopped. */
    public static void runInNewShell(ShellConnector connector, OptionalInt sessionToKill) throws IOException {
        send(connector, sessionToKill, true);
    }

    /** Leaves the script on the stdin of a shell that stays, and does not wait for it to run. */
    public static void sendToRunningShell(ShellConnector connector, OptionalInt sessionToKill) throws IOException {
        send(connector, sessionToKill, false);
    }

    private static void send(ShellConnector connector, OptionalInt sessionToKill, boolean exit) throws IOException {
        var ended = new CompletableFuture<Boolean>();
        ShellConnector.Channel channel = connector.open(new ShellConnector.Receiver() {
            @Override
            public void onBytes(Output stream, byte[] bytes, int offset, int length) {}

            @Override
            public void onClosed(String reason) {
                ended.complete(true);
            }
        });
        try {
            byte[] script =
                    (SCRIPT + "mikan_resume " + sessionToKill.orElse(0) + (exit ? "; exit\n" : "\n")).getBytes(UTF_8);
            channel.write(script, 0, script.length);
            if (exit) {
                var unused = ended.completeOnTimeout(false, TIMEOUT_SECONDS, TimeUnit.SECONDS)
                        .join();
            }
        } finally {
            channel.close();
        }
    }
}
