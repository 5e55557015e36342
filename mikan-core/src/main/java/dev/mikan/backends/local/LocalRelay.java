package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.shell.ProcessChannel;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.ShellConnector;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Starts a helper for a sandbox's network. It runs outside, as the sandbox's real user, and joins the sandbox's network
 * alone. So no command can see it or signal it.
 */
final class LocalRelay {
    private LocalRelay() {}

    static ShellConnector.Channel open(
            Path stateDirectory, HostLauncher launcher, Jail jail, ShellConnector.Receiver receiver)
            throws IOException {
        HelperProgram.requireProcessor();
        Path program = NetworkFiles.hostDirectory(stateDirectory).resolve(NetworkFiles.helper(HelperProgram.PROCESSOR));
        List<String> words = words(program, "relay", jail.pid());
        HostProgram helper = HostProgram.open(launcher, receiver);
        jail.endAlong(helper);
        helper.become("cd /;", words);
        return helper.channel();
    }

    /** Starts a helper that connects to the ports of another process's sandbox, where this one can open no shell. */
    static ShellConnector.Channel openForPorts(
            Path stateDirectory, long bubblewrapPid, ShellConnector.Receiver receiver) throws IOException {
        Path directory = PrivateFiles.createDirectories(stateDirectory.resolve(PrivateFiles.temporaryName()));
        try {
            Process helper = start(HelperProgram.write(directory.resolve("mikan-ports")), "ports", bubblewrapPid);
            return ProcessChannel.over(
                    helper.getOutputStream(), helper.getInputStream(), helper.getErrorStream(), receiver);
        } finally {
            PrivateFiles.delete(directory);
        }
    }

    static boolean hasOwnNetwork(long bubblewrapPid) {
        try {
            return !Files.readSymbolicLink(network(bubblewrapPid))
                    .equals(Files.readSymbolicLink(Path.of("/proc/self/ns/net")));
        } catch (IOException e) {
            return false;
        }
    }

    private static Path network(long bubblewrapPid) throws IOException {
        // Bubblewrap itself stays in the host's namespaces. Its child is the sandbox's init.
        ProcessHandle init = ProcessHandle.of(bubblewrapPid)
                .flatMap(outer -> HostProcesses.children(outer).stream().findAny())
                .orElseThrow(Jail::gone);
        return Path.of("/proc/" + init.pid() + "/ns/net");
    }

    private static Process start(Path program, String subcommand, long bubblewrapPid) throws IOException {
        return HelperProgram.start(
                new ProcessBuilder(words(program, subcommand, bubblewrapPid)).directory(new File("/")));
    }

    private static List<String> words(Path program, String subcommand, long bubblewrapPid) throws IOException {
        var command = new ArrayList<>(List.of(
                program.toAbsolutePath().toString(),
                subcommand,
                network(bubblewrapPid).toString()));
        if (Bubblewrap.AS_ROOT) {
            command.add(Bubblewrap.UNPRIVILEGED_ID);
        }
        return command;
    }

    /** Starts a trial sandbox, and has a helper listen in it. */
    static Finding diagnose(Bubblewrap bubblewrap, Path stateDirectory) {
        // In the state directory if it can be, since that is where the helper must be able to run.
        Path directory =
                Files.isDirectory(stateDirectory) ? stateDirectory : Path.of(System.getProperty("java.io.tmpdir"));
        Path program = directory.resolve(PrivateFiles.temporaryName());
        try {
            if (!Files.isExecutable(HelperProgram.write(program))) {
                return Finding.problem(
                        "network",
                        "the helper of a filtered network cannot run in " + Text.quoted(directory.toString())
                                + ". Keep the state directory on a file system without noexec.");
            }
            tryOut(bubblewrap, program);
            return Finding.ok("network", "the helper joined a trial sandbox's empty network");
        } catch (IOException | MikanException e) {
            return Finding.problem(
                    "network",
                    "the helper of a filtered network could not join a trial sandbox: " + Text.clause(e)
                            + ". AppArmor can forbid that, as on Ubuntu 23.10 and newer: give "
                            + Text.quoted(NetworkFiles.hostDirectory(stateDirectory) + "/helper-*")
                            + " a profile that allows userns, or use --sandbox=image:IMAGE.");
        } finally {
            PrivateFiles.delete(program);
        }
    }

    private static void tryOut(Bubblewrap bubblewrap, Path program) throws IOException {
        var jailSpec = new JailSpec(HostView.systemDirectories(), Map.of("PATH", JailSpec.SYSTEM_PATH), true);
        Process sandbox = bubblewrap
                .command(jailSpec, List.of("sh", "-c", "echo ready; read -r _"))
                .start();
        try {
            String said = sandbox.inputReader(UTF_8).readLine();
            if (!"ready".equals(said)) {
                throw new IOException(said == null ? "bubblewrap ended at once" : said);
            }
            // With no input, it ends as soon as it listens.
            Process helper = start(program, "relay", sandbox.pid());
            helper.getOutputStream().close();
            String complaint = new String(helper.getErrorStream().readAllBytes(), UTF_8);
            if (helper.onExit().join().exitValue() != 0) {
                throw new IOException(complaint);
            }
        } finally {
            sandbox.destroy();
        }
    }
}
