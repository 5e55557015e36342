package dev.mikan.gateway.contract;

import dev.mikan.testing.DockerRig;

class PodmanNetworkTest extends ImageNetworkContract {
    @Override
    DockerRig rig() {
        return DockerRig.podman();
    }

    @Override
    String image() {
        return rig().busybox();
    }
}
