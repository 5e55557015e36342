package dev.mikan.gateway.contract;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.testing.Program;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

class LocalNetworkTest extends FilteredNetworkContract {
    static final Map<String, String> ENVIRONMENT =
            Map.of("PATH", "/usr/bin:/bin:/usr/sbin:/sbin", "HOME", System.getenv("HOME"));

    /** The helper runs outside the sandbox, which cannot even see it. */
    private static final String HELPER_IS_HIDDEN = "! grep -qa 'rela[y]' /proc/[0-9]*/cmdline 2>/dev/null && echo done";

    @Override
    protected String mode() {
        GuestTools.requireProgram("bwrap");
        return "local";
    }

    @Override
    protected Map<String, String> environment() {
        return ENVIRONMENT;
    }

    @Override
    protected String inspect(Path stateDirectory, Sandbox sandbox) {
        return ProcessHandle.current()
                .descendants()
                .map(process -> Helpers.read(process, "cmdline") + Helpers.read(process, "environ"))
                .collect(joining("\n"));
    }

    @Override
    protected String killHelperScript() {
        return HELPER_IS_HIDDEN;
    }

    @Override
    protected String badFrameScript() {
        return HELPER_IS_HIDDEN;
    }

    @Override
    protected void killHelper(ProcessHandle helper) {
        assertThat(ProcessHandle.current().descendants()).contains(helper);
        helper.destroyForcibly();
    }

    @Override
    protected void sendBadFrame(ProcessHandle helper) {
        assertThat(ProcessHandle.current().descendants()).contains(helper);
        // Its stdout is a socket, which cannot be opened through /proc. 438 is pidfd_getfd.
        String script = "import ctypes, os, sys;"
                + " os.write(ctypes.CDLL(None).syscall(438, os.pidfd_open(int(sys.argv[1])), 1, 0), b'\\xff' * 64)";
        Program.run(List.of("python3", "-c", script, String.valueOf(helper.pid())), Map.of())
                .orThrow();
    }
}
