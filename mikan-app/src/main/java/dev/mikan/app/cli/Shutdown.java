package dev.mikan.app.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Lets SIGINT, SIGTERM and SIGHUP cancel the command in flight. Without this the JVM would end first, and leave the
 * command's processes to be found later.
 */
final class Shutdown {
    /** Longer than the 2 s between TERM and KILL, but shorter than a service manager or a person will wait. */
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private static final CompletableFuture<Integer> EXIT_CODE = new CompletableFuture<>();

    private Shutdown() {}

    /**
     * On a signal, calls {@code cancel}. If it returns true, waits for the main thread to finish and choose the exit
     * code.
     */
    static void onSignal(BooleanSupplier cancel) {
        onSignal(TIMEOUT, cancel);
    }

    /** The same, for work that takes longer to wind down. */
    static void onSignal(Duration timeout, BooleanSupplier cancel) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            if (!EXIT_CODE.isDone() && cancel.getAsBoolean()) {
                Runtime.getRuntime()
                        .halt(EXIT_CODE
                                .completeOnTimeout(ExitCodes.CANCELLED, timeout.toSeconds(), TimeUnit.SECONDS)
                                .join());
            }
        }));
    }

    @SuppressWarnings("SystemExitOutsideMain")
    static void exit(int code) {
        EXIT_CODE.complete(code);
        System.exit(code);
    }
}
