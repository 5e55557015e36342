package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What the tests of {@code local} share. */
final class LocalRig {
    private LocalRig() {}

    static void requireBubblewrap() {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
    }

    /** The bubblewrap processes, of this JVM, that hold sandboxes of a conversation. */
    static List<ProcessHandle> processesOf(Sandbox sandbox) {
        return bubblewraps(sandbox.workingDirectory());
    }

    /** Those that mount something at this place. They are children of this JVM's launchers. */
    static List<ProcessHandle> bubblewraps(String target) {
        return ProcessHandle.current()
                .children()
                .flatMap(ProcessHandle::children)
                .filter(child -> arguments(child).contains("\0" + target + "\0"))
                .toList();
    }

    static String arguments(ProcessHandle process) {
        try {
            return Files.readString(Path.of("/proc/" + process.pid(), "cmdline"), ISO_8859_1);
        } catch (IOException ended) {
            return "";
        }
    }

    /** The command for a mikan that prints "started" once it has a sandbox, and keeps it until its input ends. */
    static List<String> anotherMikan(Path workspace, Path state) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-cp",
                System.getProperty("java.class.path"),
                Holder.class.getName(),
                workspace.toString(),
                state.toString());
    }

    /** Leaves a sandbox running whose first process is stopped, and so cannot notice the end of its input. */
    static final class Holder {
        private Holder() {}

        public static void main(String[] arguments) throws IOException {
            try (Sandboxes sandboxes = Sandboxes.builder()
                    .mode("local")
                    .workspace(Path.of(arguments[0]))
                    .stateDirectory(Path.of(arguments[1]))
                    .open()) {
                System.out.print(sandboxes
                        .conversation("a")
                        .run("setsid sleep 300 & kill -STOP 2; echo started")
                        .stdout());
                System.out.flush();
                var unused = System.in.read();
            }
        }
    }
}
