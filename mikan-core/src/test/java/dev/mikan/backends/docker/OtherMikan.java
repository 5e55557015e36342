package dev.mikan.backends.docker;

import dev.mikan.ChatMessage;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.testing.Program;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** mikan in a process of its own, which runs one script some times at once and prints the results. */
final class OtherMikan {
    static final int ORDINARY_USER = 1000;

    private OtherMikan() {}

    /** Takes the state directory, the workspace, the mode, the conversation, a count and a script. */
    public static void main(String[] arguments) {
        try (Sandboxes sandboxes = Sandboxes.builder()
                .stateDirectory(Path.of(arguments[0]))
                .workspace(Path.of(arguments[1]))
                .mode(arguments[2])
                .sweep(false)
                .open()) {
            Sandbox sandbox = sandboxes.conversation(arguments[3]);
            IntStream.range(0, Integer.parseInt(arguments[4]))
                    .mapToObj(unused -> CompletableFuture.supplyAsync(
                            () -> sandbox.chat(new ChatMessage(arguments[5], true, true))
                                    .orElseGet(() -> run(sandbox, arguments[5])),
                            Thread::startVirtualThread))
                    .toList()
                    .forEach(result -> System.out.println(result.join()));
        }
    }

    private static String run(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        return (result.stdout() + result.stderr() + (result.succeeded() ? "" : result.outcome())).strip();
    }

    static List<String> command(Installation here, int times, String script) {
        return command(System.getProperty("java.class.path"), OtherMikan.class, here, times, script);
    }

    static List<String> command(Class<?> main, Installation here, String script) {
        return command(System.getProperty("java.class.path"), main, here, 1, script);
    }

    private static List<String> command(String classPath, Class<?> main, Installation here, int times, String script) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-cp",
                classPath,
                main.getName(),
                here.state.toString(),
                here.workspace.toString(),
                "image:" + here.image,
                here.id,
                String.valueOf(times),
                script);
    }

    /** Runs a script or a chat command, and gives what came of it. */
    static String run(Installation here, int times, String script) {
        return Program.run(command(here, times, script), here.environment).orThrow();
    }

    /** Gives the installation to {@link #ORDINARY_USER}, with a copy of the classes, which may lie in root's home. */
    static void giveToOrdinaryUser(Installation here) throws IOException {
        Path copies = Files.createDirectory(here.root.resolve("classes"));
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            if (Files.isDirectory(Path.of(entry)) && !entry.isEmpty()) {
                Program.run(List.of("cp", "-R", entry + "/.", copies.toString()), Map.of())
                        .orThrow();
            } else if (entry.contains("jackson") || entry.contains("commons-")) {
                Files.copy(Path.of(entry), copies.resolve(Path.of(entry).getFileName()));
            }
        }
        Program.run(List.of("chown", "-R", ORDINARY_USER + ":" + ORDINARY_USER, here.root.toString()), Map.of())
                .orThrow();
    }

    static String runAsOrdinaryUser(Installation here, String script) throws IOException {
        return runAsOrdinaryUser(here, OtherMikan.class, script);
    }

    static String runAsOrdinaryUser(Installation here, Class<?> main, String script) throws IOException {
        Path copies = here.root.resolve("classes");
        return asOrdinaryUser(here, command(copies + File.pathSeparator + copies + "/*", main, here, 1, script));
    }

    /** Runs a program as a user who is in the group of the engine's socket, as Docker's users are. */
    static String asOrdinaryUser(Installation here, List<String> program) throws IOException {
        Object group = Files.getAttribute(Path.of(URI.create(here.rig.host()).getPath()), "unix:gid");
        var command = new ArrayList<>(List.of(
                "setpriv",
                "--reuid=" + ORDINARY_USER,
                "--regid=" + ORDINARY_USER,
                "--groups=" + group,
                "env",
                "-C",
                here.root.toString(),
                "HOME=" + here.root));
        command.addAll(program);
        return Program.run(command, here.environment).orThrow();
    }
}
