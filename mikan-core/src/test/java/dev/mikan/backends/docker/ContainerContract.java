package dev.mikan.backends.docker;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;

/** The contract for {@code container:}, in a container that is made as a user would make it, and not yet started. */
abstract class ContainerContract extends SandboxContract {
    private final String name = "tools-" + Hex.random(4);
    private boolean created;

    abstract String image(DockerRig rig);

    @Override
    protected void configure(Sandboxes.Builder builder) throws IOException {
        DockerRig rig = DockerRig.docker();
        if (!created) {
            Files.createDirectories(workspace);
            rig.cli(
                    "create",
                    "--init",
                    "--name",
                    name,
                    "--user",
                    String.valueOf(StateDirectory.userId()),
                    "-v",
                    workspace + ":/workspace",
                    image(rig),
                    "tail",
                    "-f",
                    "/dev/null");
            created = true;
        }
        builder.mode("container:" + name).environment(rig.environment());
    }

    @Override
    protected void killSandbox(Sandbox sandbox) {
        DockerRig.docker().cli("kill", name);
    }

    @Override
    protected boolean hasCommonVault() {
        return true;
    }

    @Override
    protected void cleanUp() {
        DockerRig.docker().cli("rm", "-f", name);
    }
}
