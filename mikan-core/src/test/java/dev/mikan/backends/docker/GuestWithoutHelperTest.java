package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.TerminalOptions;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GuestWithoutHelperTest {
    /** Docker mounts a tmpfs noexec, unless it is told otherwise. The other processor is a stand-in for uname. */
    @Test
    void withNoPlaceToExecuteOrAnotherProcessorTheErrorSaysSoAndCommandsWork(@TempDir Path directory) {
        DockerRig rig = DockerRig.docker();
        String name = "closed-" + Hex.random(4);
        rig.cli(
                "run",
                "-d",
                "--init",
                "--name",
                name,
                "--network=none",
                "--read-only",
                "--tmpfs=/tmp",
                "--tmpfs=/workspace",
                "--tmpfs=/usr/local/bin:exec",
                rig.debian(),
                "sleep",
                "600");
        try (Sandboxes sandboxes = Sandboxes.builder()
                .mode("container:" + name)
                .environment(rig.environment())
                .workspace(directory.resolve("workspace"))
                .stateDirectory(directory.resolve("state"))
                .open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            assertRefused(sandbox, "no place to execute it");
            sandbox.run("echo 'echo Linux riscv64' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname");
            assertRefused(sandbox, "this is Linux riscv64");
        } finally {
            rig.cli("rm", "-f", name);
        }
    }

    private static void assertRefused(Sandbox sandbox, String cause) {
        for (ThrowingCallable use : List.<ThrowingCallable>of(
                () -> sandbox.terminals().open(TerminalOptions.shell()),
                () -> sandbox.ports().connect(3000))) {
            assertThatThrownBy(use)
                    .isInstanceOfSatisfying(
                            MikanException.class, e -> assertThat(e.kind()).isEqualTo(MikanException.Kind.UNSUPPORTED))
                    .hasMessageContaining(cause);
        }
        assertThat(sandbox.terminals().list()).isEmpty();
        assertThat(sandbox.run("find /tmp /dev/shm . -name '.mikan-*'; echo fine")
                        .stdout())
                .isEqualTo("fine\n");
    }
}
