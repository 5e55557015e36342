package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** What {@link ProcessHandle} cannot do with a process on this machine. */
public final class HostProcesses {
    private static final int MAX_FILE_BYTES = 16 << 10;

    private HostProcesses() {}

    /** The ids in {@code /proc}. Unlike {@link ProcessHandle#allProcesses}, this reads no file of any process. */
    public static List<Long> ids() {
        return Stream.of(Objects.requireNonNullElse(new File("/proc").list(), new String[0]))
                .filter(name -> Character.isDigit(name.charAt(0)))
                .map(Long::valueOf)
                .toList();
    }

    /** The start of a file in {@code /proc/PID}. Empty if the process has ended, or there is no {@code /proc}. */
    public static String read(long pid, String file) {
        try (InputStream in = new FileInputStream("/proc/" + pid + "/" + file)) {
            return new String(in.readNBytes(MAX_FILE_BYTES), ISO_8859_1);
        } catch (IOException ended) {
            return "";
        }
    }

    /** The fields of its {@code stat} file from the third, the state, on. */
    public static List<String> stat(long pid) {
        String stat = read(pid, "stat");
        return List.of(stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1));
    }

    /** Like {@link ProcessHandle#children}, for a process with one thread. That method reads about every process of the machine. */
    public static List<ProcessHandle> children(ProcessHandle parent) {
        String list = "task/" + parent.pid() + "/children";
        if (parent.isAlive() && Files.notExists(Path.of("/proc/" + parent.pid(), list))) {
            return parent.children().toList();
        }
        List<ProcessHandle> children = Stream.of(read(parent.pid(), list).split(" ", -1))
                .filter(pid -> !pid.isEmpty())
                .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)).stream())
                .toList();
        // Asked last, because its id may have gone to another process.
        return parent.isAlive() ? children : List.of();
    }

    public static boolean isStopped(ProcessHandle process) {
        return read(process.pid(), "status").contains("\nState:\tT");
    }

    /** A name that processes of one PID namespace share. Empty if the process has ended, or is another user's. */
    public static Optional<Path> pidNamespace(ProcessHandle process) {
        try {
            return Optional.of(Files.readSymbolicLink(Path.of("/proc/" + process.pid() + "/ns/pid")));
        } catch (IOException endedOrNotOurs) {
            return Optional.empty();
        }
    }

    /** Sends CONT to those of the processes that still exist and that this user may signal. */
    public static void resume(List<ProcessHandle> processes) throws IOException {
        if (processes.isEmpty()) {
            return;
        }
        var command = new ArrayList<>(List.of("/bin/sh", "-c", "kill -CONT \"$@\"", "sh"));
        processes.forEach(process -> command.add(String.valueOf(process.pid())));
        Process kill = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
        kill.getOutputStream().close();
        var unused = kill.onExit().join();
    }
}
