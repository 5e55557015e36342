package dev.mikan.backends.docker;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;

/** The contract for {@code image:}, on one engine and image. */
abstract class ImageContract extends SandboxContract {
    abstract DockerRig rig();

    abstract String image();

    @Override
    protected void configure(Sandboxes.Builder builder) {
        builder.mode("image:" + image()).environment(rig().environment());
    }

    @Override
    protected void killSandbox(Sandbox sandbox) throws IOException {
        String instance = Files.readString(state.resolve("instance")).strip();
        rig().cli(
                        "kill",
                        rig().cli(
                                        "ps",
                                        "-q",
                                        "-f",
                                        "label=dev.mikan.instance=" + instance,
                                        "-f",
                                        "label=dev.mikan.key=" + sandbox.key()));
    }
}
