package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class PodmanWorkplaceTest extends WorkplaceCases {
    @Override
    DockerRig rig() {
        return DockerRig.podman();
    }
}
