package dev.mikan.app.cli;

import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;

/** Where the console's lines come from. */
interface LineSource extends Closeable {
    /** The next line, or nothing at the end of input. */
    Optional<String> read(String prompt) throws IOException;

    /** Whether a person is typing. */
    boolean isInteractive();

    /** Sets what Ctrl-C does while no line is being edited. */
    void onInterrupt(Runnable action);
}
