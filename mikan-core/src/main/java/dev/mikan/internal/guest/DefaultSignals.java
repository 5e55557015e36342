package dev.mikan.internal.guest;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Starts a process on this machine without the signals that mikan ignores, as it does under {@code nohup} or after
 * {@code &}. Every command would inherit them, and could then be neither interrupted nor hung up on.
 */
public final class DefaultSignals {
    private static final GuestScript SCRIPT = GuestScript.load(DefaultSignals.class, "default-signals.sh");

    private static final Map<String, String> RT_SIGACTION =
            Map.of("Linux amd64", "13", "Linux aarch64", "134", "Linux riscv64", "134");

    private DefaultSignals() {}

    /** The command line that resets the signals, and then becomes {@code command}. */
    public static List<String> before(List<String> command) {
        String call =
                RT_SIGACTION.getOrDefault(System.getProperty("os.name") + " " + System.getProperty("os.arch"), "0");
        return Stream.concat(Stream.of("/bin/sh", "-c", SCRIPT.text(), "sh", call), command.stream())
                .toList();
    }
}
