package dev.mikan.gateway.contract;

import dev.mikan.Sandbox;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The filtered network in {@code image:}, on one engine and image. */
abstract class ImageNetworkContract extends FilteredNetworkContract {
    abstract DockerRig rig();

    abstract String image();

    @Override
    protected String mode() {
        return "image:" + image();
    }

    @Override
    protected Map<String, String> environment() {
        return rig().environment();
    }

    @Override
    protected String inspect(Path stateDirectory, Sandbox sandbox) throws IOException {
        String instance = Files.readString(stateDirectory.resolve("instance")).strip();
        String container = rig().cli(
                        "ps",
                        "-q",
                        "-f",
                        "label=dev.mikan.instance=" + instance,
                        "-f",
                        "label=dev.mikan.key=" + sandbox.key());
        return rig().cli("inspect", container);
    }
}
