package dev.mikan.contract;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/**
 * A mikan that begins work on several conversations' snapshots, and halts each at the start of one step. It prints a line as
 * each gets there, and is then to be killed. Its own arguments come in threes: what to do, the conversation, and the step.
 */
public final class StoppedAtSteps {
    /** Held here, because a logger that nothing refers to loses its handlers. */
    private static final Logger STEPS = Logger.getLogger("dev.mikan.internal.lifecycle.snapshots.ProgressReporter");

    private StoppedAtSteps() {}

    /** Has every step of this JVM told, as {@code KEY: STEP}, on the thread that is about to take it. */
    public static AutoCloseable onStep(Consumer<String> listener) {
        var handler = new Handler() {
            @Override
            public void publish(LogRecord record) {
                listener.accept(record.getMessage());
            }

            @Override
            public void flush() {}

            @Override
            public void close() {}
        };
        STEPS.setLevel(Level.FINE);
        STEPS.addHandler(handler);
        return () -> STEPS.removeHandler(handler);
    }

    static String forkOf(String id) {
        return id + "-fork";
    }

    static void run(Sandbox sandbox, String action) {
        switch (action) {
            case "snapshot" -> sandbox.snapshots().create("new");
            case "restore" -> sandbox.snapshots().restore("old");
            default -> sandbox.snapshots().fork(forkOf(sandbox.id().value()), "old");
        }
    }

    public static void main(String[] arguments) {
        Sandboxes sandboxes = ContractBase.openInAnotherMikan(arguments);
        for (int at = 3; at < arguments.length; at += 3) {
            String action = arguments[at];
            String id = arguments[at + 1];
            String wanted = (action.equals("fork") ? forkOf(id) : id) + ": " + arguments[at + 2];
            var unused = onStep(step -> {
                if (step.equals(wanted)) {
                    System.out.println("halted");
                    while (true) {
                        LockSupport.park();
                    }
                }
            });
            new Thread(() -> {
                        try {
                            run(sandboxes.conversation(id), action);
                        } finally {
                            System.out.println("never got to " + wanted);
                        }
                    })
                    .start();
        }
    }
}
