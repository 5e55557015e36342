package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * A delegated cgroup that systemd makes on request. systemd removes it, with all groups below, when it has no process
 * left. So it holds a {@code cat} that reads a pipe from mikan, and ends when mikan does.
 */
final class SystemdScope implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final Duration POLL = Duration.ofMillis(1);

    private final String unit = "mikan-local-" + Hex.random(8) + ".scope";
    private final String runtimeDirectory;
    private final Process keeper;

    private SystemdScope(String runtimeDirectory) throws IOException {
        this.runtimeDirectory = runtimeDirectory;
        // In a session of its own, so that Ctrl-C at mikan's terminal does not end it.
        this.keeper = new ProcessBuilder(Bubblewrap.tool("setsid"), Bubblewrap.tool("cat"))
                .directory(new File("/"))
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    /** @throws IOException with the cause and the fix */
    static SystemdScope start(Map<String, String> environment) throws IOException {
        String runtimeDirectory = environment.getOrDefault("XDG_RUNTIME_DIR", "");
        if (runtimeDirectory.isEmpty() && !Bubblewrap.AS_ROOT) {
            throw new IOException("mikan has no systemd session. Log in as this user, not through su or sudo, or run"
                    + " mikan as a service with Delegate=yes.");
        }
        var scope = new SystemdScope(runtimeDirectory);
        try {
            scope.create();
            return scope;
        } catch (IOException | MikanException e) {
            scope.close();
            throw new IOException(
                    "systemd made no scope: " + Text.clause(e) + ". Install dbus-user-session and log in again, or"
                            + " run mikan as a service with Delegate=yes.",
                    e);
        }
    }

    private void create() throws IOException {
        // TasksMax, because one limit for all sandboxes would let a few use up the others' share.
        call("StartTransientUnit ssa(sv)a(sa(sv)) " + unit + " fail 4 PIDs au 1 " + keeper.pid()
                + " Delegate b true TasksMax t 18446744073709551615 CollectMode s inactive-or-failed 0");
        for (long start = System.nanoTime(); find().isEmpty(); LockSupport.parkNanos(POLL.toNanos())) {
            if (System.nanoTime() - start > TIMEOUT.toNanos()) {
                throw new IOException("it did not start within " + TIMEOUT.toSeconds() + " s");
            }
        }
        // The answer comes only after systemd has finished the start, and so has enabled the controllers.
        call("GetUnit s " + unit);
    }

    private Optional<Cgroup> find() {
        return Cgroup.of(keeper.pid()).filter(group -> group.name().equals(unit));
    }

    /** Call it before the scope is divided. */
    Cgroup group() throws IOException {
        return find().orElseThrow(() -> new IOException("systemd's scope ended at once. Try again."));
    }

    /** Only systemd may move a process out of a login's cgroup. */
    void attach(long pid, Cgroup child) throws IOException {
        call("AttachProcessesToUnit ssau " + unit + " /" + child.name() + " 1 " + pid);
    }

    private void call(String words) throws IOException {
        var command = new ArrayList<>(List.of(
                Bubblewrap.tool("busctl"),
                Bubblewrap.AS_ROOT ? "--system" : "--user",
                "--timeout=" + TIMEOUT.toSeconds(),
                "call",
                "org.freedesktop.systemd1",
                "/org/freedesktop/systemd1",
                "org.freedesktop.systemd1.Manager"));
        command.addAll(List.of(words.split(" ", -1)));
        var builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("XDG_RUNTIME_DIR", runtimeDirectory);
        Process process = builder.start();
        process.getOutputStream().close();
        String said = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(said.strip().replaceFirst("\\.$", ""));
        }
    }

    @Override
    public void close() {
        keeper.destroy();
    }
}
