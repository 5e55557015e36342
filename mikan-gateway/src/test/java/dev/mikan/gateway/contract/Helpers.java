package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Finds a sandbox's helper among this machine's processes, where the rigs' containers run too. */
final class Helpers {
    /** Prints a number that is the same for all processes of one network namespace, and that any user may read. */
    static final String NETWORK_SCRIPT = "stat -L -c %i /proc/self/net/dev";

    private Helpers() {}

    /** {@code network} is what {@link #NETWORK_SCRIPT} printed in a sandbox that is still running. */
    static List<ProcessHandle> in(String network) {
        return ProcessHandle.allProcesses()
                .filter(process -> read(process, "cmdline").matches("(?s)[^\0]*(helper|/fd/)[^\0]*\0relay\0.*"))
                .filter(process -> network.strip().equals(networkOf(process)))
                .toList();
    }

    /** A zombie does not count. */
    static boolean isRunning(ProcessHandle process) {
        return process.isAlive() && read(process, "stat").matches("(?s).*\\) [^Z] .*");
    }

    /** A file of the process in {@code /proc}, or nothing if it has ended or is closed to this user. */
    static String read(ProcessHandle process, String file) {
        try {
            return Files.readString(Path.of("/proc/" + process.pid(), file), ISO_8859_1);
        } catch (IOException e) {
            return "";
        }
    }

    private static String networkOf(ProcessHandle process) {
        try {
            return Files.getAttribute(Path.of("/proc/" + process.pid(), "net/dev"), "unix:ino")
                    .toString();
        } catch (IOException ended) {
            return "";
        }
    }
}
