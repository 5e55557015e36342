package dev.mikan.testing;

import dev.mikan.internal.store.state.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Commands that run a test's {@code main} in a JVM of its own. */
public final class ChildJvm {
    private static final String USER = "54321";

    private ChildJvm() {}

    /** {@code maxHeap} is such as "256m". */
    public static List<String> command(String maxHeap, Class<?> main, Object... arguments) {
        return java(maxHeap, System.getProperty("java.class.path"), main, arguments);
    }

    /** Runs as a user whom file modes bind. Under root, {@code directory} and all in it are given to that user. */
    public static List<String> asOrdinaryUser(Path directory, String maxHeap, Class<?> main, Object... arguments)
            throws IOException {
        if (StateDirectory.userId() != 0) {
            return command(maxHeap, main, arguments);
        }
        // The user may not be able to reach the build's own files.
        Path copies = Files.createTempDirectory(directory, "classes");
        var copy = new ArrayList<>(List.of("cp", "-r", "--parents", "-t", copies.toString()));
        var classPath = new StringJoiner(":");
        for (String entry : System.getProperty("java.class.path").split(":", -1)) {
            if (!entry.isEmpty()) {
                copy.add(entry);
                classPath.add(copies + "/" + entry);
            }
        }
        Program.run(copy, Map.of()).orThrow();
        Program.run(List.of("chown", "-R", USER + ":" + USER, directory.toString()), Map.of())
                .orThrow();
        var command = new ArrayList<>(List.of("setpriv", "--reuid=" + USER, "--regid=" + USER, "--clear-groups"));
        command.addAll(List.of("env", "-C", directory.toString(), "HOME=" + directory));
        command.addAll(java(maxHeap, classPath.toString(), main, arguments));
        return command;
    }

    private static List<String> java(String maxHeap, String classPath, Class<?> main, Object... arguments) {
        var command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-Xmx" + maxHeap,
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                classPath,
                main.getName()));
        for (Object argument : arguments) {
            command.add(argument.toString());
        }
        return command;
    }
}
