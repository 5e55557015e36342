package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class PodmanSparesTest extends ImageSpareCases {
    @Override
    DockerRig rig() {
        return DockerRig.podman();
    }
}
