package dev.mikan.backends.local;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.MountPoints;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;

/** One running sandbox: a bubblewrap process, and the launcher inside it that starts shells. */
final class Jail {
    private static final GuestScript LAUNCHER = GuestScript.load(Jail.class, "launcher.sh");
    private static final Optional<byte[]> SYSCALL_FILTER = SyscallFilter.forProcessor(HelperProgram.PROCESSOR);

    private final HostProgram outer;
    private final ShellConnector shells;
    private final List<String> identities;
    private final Set<HostProgram> companions = ConcurrentHashMap.newKeySet();
    private volatile List<Path> sources;

    private Jail(HostProgram outer, ShellConnector shells, List<Path> sources) {
        this.outer = outer;
        this.shells = shells;
        this.sources = sources;
        this.identities = identities(sources);
        var unused = outer.ended().thenRunAsync(this::endCompanions, Thread::startVirtualThread);
    }

    /**
     * Starts a sandbox, and waits until shells can be opened.
     *
     * @param confine is given the id of the first process, before that has started any other
     */
    static Jail start(
            Bubblewrap bubblewrap,
            HostLauncher launcher,
            JailSpec jailSpec,
            RuntimeDirectories.Directory runtime,
            LongConsumer confine) {
        List<JailMount> own = jailSpec.mounts().stream()
                .filter(mount -> mount.kind() == JailMount.Kind.OWN)
                .toList();
        Optional<Path> helper = launcher.helper();
        var guestCommand = new ArrayList<>(List.of("sh", "-c", LAUNCHER.text(), "launcher"));
        guestCommand.add(helper.isPresent() ? InstalledHelper.GUEST_PATH : "");
        guestCommand.add(JailSpec.RUNTIME);
        own.forEach(mount -> guestCommand.add(mount.target()));
        Optional<Path> filter = writeSyscallFilter(runtime.path());
        var words = new ArrayList<String>();
        helper.ifPresent(program -> words.addAll(
                List.of(program.toString(), "listen", runtime.socket().toString())));
        words.addAll(bubblewrap.words(jailSpec, filter.isPresent(), guestCommand));

        var output = new LauncherOutput();
        HostProgram outer = null;
        try {
            outer = HostProgram.open(launcher, output);
            ShellConnector shells = helper.isPresent()
                    ? new SocketShells(launcher.shortPath(runtime.socket()))
                    : new NamedPipes(runtime.guestFiles(), outer.channel(), output);
            var jail =
                    new Jail(outer, shells, own.stream().map(JailMount::source).toList());
            confine.accept(jail.pid());
            outer.become(setup(jailSpec, filter), words);
            // A conversation that sees the whole workspace could have swapped a directory for a link meanwhile.
            if (!HostProgram.await(output.ready()).containsAll(jail.identities)) {
                throw new MikanException(
                        Kind.CONFLICT, "A part of the workspace was replaced while the sandbox started. Try again.");
            }
            return jail;
        } catch (IOException | MikanException e) {
            Optional.ofNullable(outer).ifPresent(Jail::stop);
            throw e instanceof MikanException known ? known : Bubblewrap.failure(Text.reason(e));
        }
    }

    /** The variables are set before bubblewrap starts, because it stays in the sandbox as its init, where commands can read its own. */
    private static String setup(JailSpec jailSpec, Optional<Path> syscallFilter) {
        var script = new StringBuilder("exec 2>&1; unset PWD;");
        jailSpec.environment()
                .forEach((name, value) -> script.append(" export " + name + "=" + Command.quote(value) + ";"));
        syscallFilter.ifPresent(file ->
                script.append(" exec " + Bubblewrap.FILTER_DESCRIPTOR + "<" + Command.quote(file.toString()) + ";"));
        return script.toString();
    }

    private static Optional<Path> writeSyscallFilter(Path runtime) {
        Path file = runtime.resolve("syscall-filter");
        try {
            return SYSCALL_FILTER.isPresent() ? Optional.of(Files.write(file, SYSCALL_FILTER.get())) : Optional.empty();
        } catch (IOException e) {
            throw PrivateFiles.failure("write", file, e);
        }
    }

    /** Whether the host now has other files at the paths that were mounted. */
    boolean mountsAreStale() {
        return !identities(sources).equals(identities);
    }

    /** Notes that mounted directories were renamed on the host. */
    void onRenamed(Map<Path, Path> newPaths) {
        sources =
                sources.stream().map(path -> newPaths.getOrDefault(path, path)).toList();
    }

    /** As the launcher reports them. */
    private static List<String> identities(List<Path> sources) {
        return sources.stream().map(source -> "mounted " + identity(source)).toList();
    }

    private static String identity(Path path) {
        try {
            return MountPoints.identity(path);
        } catch (IOException e) {
            return "nothing";
        }
    }

    boolean running() {
        return !outer.ended().isDone();
    }

    /** The id of the bubblewrap process outside the sandbox. */
    long pid() {
        return outer.process().pid();
    }

    /** The processes inside the sandbox. */
    List<ProcessHandle> processes() {
        return outer.process().descendants().toList();
    }

    ShellConnector.Channel openShell(ShellConnector.Receiver receiver) throws IOException {
        if (!running()) {
            throw gone();
        }
        try {
            return shells.open(receiver);
        } catch (ConnectException | NamedPipes.NoAnswerException e) {
            // Without its launcher the sandbox is of no use, and the next command should get a new one.
            stop();
            throw gone();
        }
    }

    /** Ends every process of the sandbox, and waits until they are gone. */
    void stop() {
        stop(outer);
        endCompanions();
    }

    private static void stop(HostProgram outer) {
        // Its child is the sandbox's init. The kernel reports that one's end only after the end of all the rest.
        List<ProcessHandle> children = HostProcesses.children(outer.process());
        children.forEach(ProcessHandle::destroyForcibly);
        if (!children.isEmpty()) {
            var unused = HostProgram.awaitEnd(outer.ended());
        }
        outer.kill();
    }

    /** Makes a process outside the sandbox end when the sandbox does. */
    void endAlong(HostProgram companion) {
        companions.add(companion);
        var unused = companion.ended().thenRun(() -> companions.remove(companion));
        if (!running()) {
            endCompanions();
        }
    }

    private void endCompanions() {
        companions.forEach(HostProgram::kill);
    }

    static IOException gone() {
        return new IOException("the sandbox has ended");
    }
}
