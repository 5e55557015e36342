package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class PodmanImageContractTest extends ImageContract {
    @Override
    DockerRig rig() {
        return DockerRig.podman();
    }

    @Override
    String image() {
        return rig().busybox();
    }
}
