package dev.mikan.backends.local;

import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Does a {@link ShellConnector.Resumer}'s work from the host, where no process of the sandbox can interfere. */
final class StoppedProcesses {
    /** The session's id on the host, and in the sandbox. */
    private static final Pattern SESSION =
            Pattern.compile("^NSsid:\\t(\\d+).*\\t(\\d+)$", Pattern.MULTILINE | Pattern.UNIX_LINES);

    private static final int LAUNCHER_SESSION = 1;

    private record Status(ProcessHandle process, long hostSession, int guestSession) {
        /** The launcher starts each open shell as a plain {@code sh} in a new session, which may become the helper. A command's is {@code sh -s}. */
        boolean isMikans() {
            String leader = HostProcesses.read(hostSession, "cmdline");
            return guestSession == LAUNCHER_SESSION
                    || leader.equals("sh\0")
                    || leader.startsWith(InstalledHelper.GUEST_PATH + "\0supervise\0");
        }
    }

    private StoppedProcesses() {}

    static void resume(Jail jail, OptionalInt sessionToKill) throws IOException {
        List<Status> all = statuses(jail);
        if (all.stream().noneMatch(status -> HostProcesses.isStopped(status.process()) && status.isMikans())) {
            return;
        }
        var others = new ArrayList<ProcessHandle>();
        for (Status status : all) {
            if (sessionToKill.equals(OptionalInt.of(status.guestSession()))) {
                status.process().destroyForcibly();
            } else {
                others.add(status.process());
            }
        }
        HostProcesses.resume(others);
    }

    private static List<Status> statuses(Jail jail) {
        var all = new ArrayList<Status>();
        for (ProcessHandle process : jail.processes()) {
            Matcher session = SESSION.matcher(HostProcesses.read(process.pid(), "status"));
            if (session.find()) {
                all.add(new Status(process, Long.parseLong(session.group(1)), Integer.parseInt(session.group(2))));
            }
        }
        return all;
    }
}
