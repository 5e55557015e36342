package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.guest.relay.InstalledHelper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** How {@code local} starts its processes, with the helper and without it. */
class LocalLauncherTest extends LocalFixture {
    private static final String SUPERVISOR = "tr '\\0' ' ' </proc/$PPID/cmdline";

    @Test
    void theJvmHasOneChildForAllSandboxesAndTheHelperSupervisesTheirCommands() {
        Sandboxes sandboxes = open();
        for (String id : List.of("one", "two")) {
            assertThat(output(sandboxes.conversation(id), SUPERVISOR))
                    .isEqualTo(InstalledHelper.GUEST_PATH + " supervise");
        }
        assertThat(launcher().children()).hasSize(2);
        assertThat(output(sandboxes.conversation("one"), "env; ls /proc/$$/fd /run/mikan/local"))
                .doesNotContain("MIKAN_SUPERVISOR", "socket", "\n3\n");
    }

    @Test
    void whenTheLauncherIsKilledItsSandboxesEndAndTheNextCommandGetsANewOne() {
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "touch /tmp/old kept; setsid sleep 300 &");
        List<ProcessHandle> inside = launcher().descendants().toList();
        launcher().destroyForcibly();
        eventually(() ->
                inside.stream().allMatch(process -> LocalRig.arguments(process).isEmpty()));
        assertThat(output(sandbox, "ls /tmp; ls")).isEqualTo("kept");
    }

    @Test
    void aStateDirectoryMayHaveAPathThatIsTooLongForASocket() {
        state = directory.resolve("it's long ".repeat(20));
        assertThat(output(open().conversation("a"), SUPERVISOR)).contains("supervise");
    }

    @Test
    void whereTheHelperCannotBeHadCommandsRunThroughShAlone() throws IOException, InterruptedException {
        Path helper = InstalledHelper.directory(state)
                .resolve(Path.of(InstalledHelper.GUEST_PATH).getFileName());
        Files.createDirectories(helper.resolve("in-the-way"));
        Sandbox sandbox = open().conversation("a");
        // The sandbox must outlive the thread that first used it.
        Thread.ofPlatform().start(() -> sandbox.run("touch /tmp/same")).join();
        assertThat(output(sandbox, "test -e /tmp/same && " + SUPERVISOR)).isEqualTo("sh");
        assertThat(sandbox.run(Command.of("sleep 300").withTimeout(Duration.ofMillis(200)))
                        .outcome())
                .isEqualTo(new Outcome.TimedOut());
        assertThat(sandbox.run("kill -9 -1; sleep 300").outcome()).isInstanceOf(Outcome.Lost.class);
        assertThat(output(sandbox, "ls /tmp")).isEmpty();
        sandbox.stop();
        assertThat(state.resolve("local")).isEmptyDirectory();
    }

    private ProcessHandle launcher() {
        return ProcessHandle.current()
                .children()
                .filter(child -> LocalRig.arguments(child).startsWith(state + "/helper/"))
                .findAny()
                .orElseThrow();
    }
}
