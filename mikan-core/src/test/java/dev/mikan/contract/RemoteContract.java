package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Finding;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.ByteArrayInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** The suite with {@code projectFiles} on, for a mode that reaches a sandbox of the user's over a network. */
public abstract class RemoteContract extends SandboxContract {
    @Override
    protected String settings() {
        return "{\"sandbox\": {\"projectFiles\": true}}";
    }

    @Case
    void aFileCredentialIsInItsOwnConversationsHomeUntilItIsDeleted() {
        Sandbox sandbox = sandbox();
        String name = unique();
        String show = "cat ~/" + name + " 2>/dev/null || echo none";
        sandbox.vault().putFile(name, "first\n".getBytes(UTF_8));
        assertThat(output(sandbox, show)).isEqualTo("first\n");
        assertThat(output(sandbox(), show)).isEqualTo("none\n");
        sandbox.vault().putFile(name, "second\n".getBytes(UTF_8));
        assertThat(output(sandbox, show)).isEqualTo("second\n");
        sandbox.vault().removeFile(name);
        assertThat(output(sandbox, show)).isEqualTo("none\n");
    }

    @Test
    @ResourceLock(Case.SANDBOX)
    void theFirstCommandAfterAnIdleSandboxWasRestartedRunsOnceWithItsInputAndCredentials() throws Exception {
        Sandbox sandbox = sandbox();
        String name = unique();
        sandbox.vault().putFile(name, "key\n".getBytes(UTF_8));
        output(sandbox, "true");
        killWhileIdle(sandbox);
        assertThat(output(sandbox, "cat ~/" + name)).isEqualTo("key\n");
        killWhileIdle(sandbox);
        Command command =
                Command.of("cat ~/" + name + " -").withStdin(new ByteArrayInputStream("in\n".getBytes(UTF_8)));
        assertThat(output(sandbox, command)).isEqualTo("key\nin\n");
    }

    /** A command that is sent in the very moment of a crash may be lost, so some time passes. */
    private void killWhileIdle(Sandbox sandbox) throws Exception {
        killSandbox(sandbox);
        Thread.sleep(100);
    }

    @Case
    void doctorFindsNoProblem() throws Exception {
        Sandboxes.Builder builder = Sandboxes.builder().workspace(workspace).stateDirectory(state);
        configure(builder);
        assertThat(builder.diagnose())
                .hasSizeGreaterThan(3)
                .noneMatch(finding -> finding.level() == Finding.Level.PROBLEM);
    }
}
