package dev.mikan.backends.cloudflare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.RemoteContract;
import dev.mikan.testing.BridgeRig;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** What holds for both kinds of bridge. */
abstract class BridgeContract extends RemoteContract {
    @Override
    protected void killSandbox(Sandbox sandbox) throws IOException {
        BridgeRig.require().kill(sandboxes.mode().replace("cloudflare:", "") + "-" + sandbox.key());
    }

    /** A Cloudflare container has no disk that outlasts it. */
    @Override
    protected boolean keepsFilesWhenKilled() {
        return false;
    }

    @Override
    protected void cleanUp() throws IOException {
        BridgeRig.require().killAll();
    }

    @Test
    void aSandboxThatTwoIdsWouldShareServesOnlyTheFirst() throws Exception {
        String id = unique();
        Sandbox first = sandboxes.conversation("2-" + id);
        output(first, "echo mine > file");

        Sandboxes.Builder builder = Sandboxes.builder().workspace(workspace).stateDirectory(state);
        configure(builder);
        try (Sandboxes other = builder.mode(sandboxes.mode() + "-2").open()) {
            assertThatThrownBy(() -> other.conversation(id).run("echo theirs > file"))
                    .isInstanceOf(MikanException.class)
                    .hasMessageContaining("-2-" + id + " belongs to a conversation of another cloudflare: ID");
        }
        try (Sandboxes again = open()) {
            assertThat(output(again.conversation("2-" + id), "cat file")).isEqualTo("mine\n");
        }
    }
}
