package dev.mikan;

import java.io.IOException;
import java.io.OutputStream;

/** Receives a command's output as it arrives. */
@FunctionalInterface
public interface OutputListener {
    /**
     * Takes the next bytes, which may end inside a character. Calls never overlap, and the array is the listener's to
     * keep. Blocking slows this command and no other. Throwing ends the command, and {@link Execution#await()} then
     * throws too.
     */
    void onOutput(Output stream, byte[] bytes) throws IOException;

    /** Writes to two streams and flushes them, but does not close them. */
    static OutputListener to(OutputStream stdout, OutputStream stderr) {
        return (stream, bytes) -> {
            OutputStream target = stream == Output.STDOUT ? stdout : stderr;
            target.write(bytes);
            target.flush();
        };
    }
}
