package dev.mikan.internal.guest.shell;

import dev.mikan.MikanException;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.util.OptionalInt;
import java.util.concurrent.Semaphore;

/** Runs a few attempts to resume a sandbox at a time, in the background. */
public final class ResumeAttempts {
    /** More than one, because an attempt can be stopped like any other process, and then hangs. */
    private static final int MAX_CONCURRENT = 3;

    private final Semaphore free = new Semaphore(MAX_CONCURRENT);

    /** Starts an attempt unless too many are under way, and does not wait for it. */
    public void start(ShellConnector.Resumer resumer, OptionalInt sessionToKill) {
        if (!free.tryAcquire()) {
            return;
        }
        Thread.startVirtualThread(() -> {
            try {
                resumer.resume(sessionToKill);
            } catch (IOException | MikanException e) {
                // Whoever waits for the answer tries again, and in the end reports that the sandbox did not give it.
            } finally {
                free.release();
            }
        });
    }
}
