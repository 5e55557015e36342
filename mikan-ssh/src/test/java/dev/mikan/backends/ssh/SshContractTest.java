package dev.mikan.backends.ssh;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.RemoteContract;
import dev.mikan.testing.Rigs;
import dev.mikan.testing.SshRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Against OpenSSH, as a user who is not root and whose login shell is bash. */
class SshContractTest extends RemoteContract {
    @Override
    protected void configure(Sandboxes.Builder builder) throws IOException {
        SshRig rig = SshRig.require();
        Path home = state.resolveSibling("home");
        builder.mode(rig.mode("agent"))
                .environment(Files.exists(home) ? Map.of("HOME", home.toString()) : rig.environment(home));
    }

    @Override
    protected void killSandbox(Sandbox sandbox) {
        Rigs.restart("sshd");
    }
}
