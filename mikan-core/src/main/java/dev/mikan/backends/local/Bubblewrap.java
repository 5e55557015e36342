package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.DefaultSignals;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Text;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The {@code bwrap} program: where it is, what to tell it, and what its failures mean. */
final class Bubblewrap {
    static final boolean AS_ROOT = JailSpec.UID == 0;

    /** Who root's sandboxes are to the kernel: an id above those of accounts, and of the ranges given to containers. */
    static final String UNPRIVILEGED_ID = "2000000000";

    static final String FILTER_DESCRIPTOR = "9";

    private static final GuestScript LEAVE_ROOT = GuestScript.load(Bubblewrap.class, "leave-root.pl");
    private static final String NO_NESTING = "--disable-userns";

    private final Path program;
    private final boolean forbidNesting;

    private Bubblewrap(Path program, boolean forbidNesting) {
        this.program = program;
        this.forbidNesting = forbidNesting;
    }

    /** Finds the program, and proves with a trial sandbox that it works here. */
    static Bubblewrap find(Map<String, String> environment) {
        if (!System.getProperty("os.name", "").equals("Linux")) {
            throw new MikanException(Kind.UNSUPPORTED, "local needs Linux. On this system, use --sandbox=image:IMAGE.");
        }
        Path program = locate("bwrap", environment.getOrDefault("PATH", JailSpec.SYSTEM_PATH))
                .orElseThrow(() -> new MikanException(
                        Kind.UNAVAILABLE,
                        "local needs bubblewrap, and there is no bwrap on the PATH. Install it, such as with:"
                                + " sudo apt install bubblewrap"));
        var bubblewrap = new Bubblewrap(program, true);
        try {
            bubblewrap.tryOut(HostView.systemDirectories());
        } catch (MikanException e) {
            // Releases before 0.8 lack the option, and one that is installed setuid refuses it.
            if (!String.valueOf(e.getMessage()).contains(NO_NESTING)) {
                throw e;
            }
            bubblewrap = new Bubblewrap(program, false);
            bubblewrap.tryOut(HostView.systemDirectories());
        }
        return bubblewrap;
    }

    private static Optional<Path> locate(String name, String searchPath) {
        return Stream.of(searchPath.split(":", -1))
                .filter(directory -> directory.startsWith("/"))
                .map(directory -> Path.of(directory, name))
                .filter(path -> Files.isRegularFile(path) && Files.isExecutable(path))
                .findFirst();
    }

    /** The path of one of the host's basic programs. */
    static String tool(String name) {
        return locate(name, JailSpec.SYSTEM_PATH)
                .orElseThrow(() -> new MikanException(
                        Kind.UNAVAILABLE,
                        "local needs the program " + name + ", which this machine lacks. Install it."))
                .toString();
    }

    /** Starts a sandbox with these mounts, which ends at once. Throws with the cause and the fix if it cannot. */
    void tryOut(List<JailMount> mounts) {
        var jailSpec = new JailSpec(mounts, Map.of("PATH", JailSpec.SYSTEM_PATH), false);
        try {
            Process process = command(jailSpec, List.of("setsid", "stat", "/")).start();
            process.getOutputStream().close();
            String said = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (process.onExit().join().exitValue() != 0) {
                throw failure(said);
            }
        } catch (IOException e) {
            throw failure(Text.reason(e));
        }
    }

    /** The process that makes a trial sandbox, with its errors in its output. It dies with the thread that starts it. */
    ProcessBuilder command(JailSpec jailSpec, List<String> guestCommand) {
        return process(jailSpec, words(jailSpec, false, guestCommand));
    }

    /** The command line of a sandbox. With {@code seccomp}, the system call filter must be open at {@link #FILTER_DESCRIPTOR}. */
    List<String> words(JailSpec jailSpec, boolean seccomp, List<String> guestCommand) {
        var staged = new ArrayList<String>();
        var words = new ArrayList<String>(List.of(program.toString()));
        add(words, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try");
        if (seccomp) {
            add(words, "--seccomp", FILTER_DESCRIPTOR);
        }
        if (jailSpec.offline()) {
            add(words, "--unshare-net");
        }
        if (forbidNesting) {
            add(words, NO_NESTING);
        }
        add(words, "--uid", String.valueOf(JailSpec.UID), "--gid", String.valueOf(JailSpec.GID), "--cap-drop", "ALL");
        add(words, "--new-session", "--die-with-parent", "--hostname", JailSpec.HOSTNAME, "--chdir", "/");
        add(words, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp");
        for (JailMount mount : jailSpec.mounts()) {
            String source = mount.source().toString();
            if (AS_ROOT && (mount.kind() == JailMount.Kind.OWN || mount.kind() == JailMount.Kind.EXTRA)) {
                String stage = "/tmp/" + staged.size() / 2;
                add(staged, mount.kind() == JailMount.Kind.OWN ? "own" : "plain", source);
                source = stage;
            }
            switch (mount.kind()) {
                case LINK -> add(words, "--symlink", source, mount.target());
                case MASK -> add(words, "--tmpfs", mount.target());
                case SYSTEM, EXTRA, OWN ->
                    add(words, mount.readOnly() ? "--ro-bind" : "--bind", source, mount.target());
            }
        }
        add(words, "--remount-ro", "/", "--");
        words.addAll(guestCommand);

        var command = new ArrayList<String>();
        if (AS_ROOT) {
            add(command, tool("unshare"), "--mount", "--propagation", "slave");
            add(command, tool("perl"), "-e", LEAVE_ROOT.text(), UNPRIVILEGED_ID);
            command.addAll(staged);
            command.add("--");
        }
        command.addAll(words);
        return command;
    }

    private static ProcessBuilder process(JailSpec jailSpec, List<String> command) {
        var builder = new ProcessBuilder(DefaultSignals.before(command))
                .directory(new File("/"))
                .redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().putAll(jailSpec.environment());
        return builder;
    }

    private static void add(List<String> list, String... words) {
        list.addAll(List.of(words));
    }

    /** The error for a sandbox that did not start, and {@code said} this. */
    static MikanException failure(String said) {
        String cause = Text.line(said).replaceFirst("\\.$", "");
        String fix;
        if (cause.startsWith("as root") || cause.startsWith("unshare:")) {
            fix = "Root needs Linux 5.12 and a file system with id-mapped mounts, such as ext4, XFS or Btrfs."
                    + " Run mikan as an ordinary user instead.";
        } else if (Pattern.compile("(?i)namespace|[ug]id map|RTM_NEW|mount (new )?proc|make / slave")
                .matcher(cause)
                .find()) {
            fix =
                    "User namespaces are blocked here. Set the sysctl user.max_user_namespaces above 0 and, where it exists,"
                            + " kernel.unprivileged_userns_clone to 1. On Ubuntu, give bwrap an AppArmor profile that allows"
                            + " userns. Inside a container, use another mode.";
        } else {
            fix = "Check the paths that it names, and run mikan doctor.";
        }
        return new MikanException(
                Kind.UNAVAILABLE,
                "Could not start a local sandbox: " + (cause.isEmpty() ? "bubblewrap ended at once" : cause) + ". "
                        + fix);
    }

    @Override
    public String toString() {
        return program.toString();
    }
}
