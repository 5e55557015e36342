package dev.mikan.gateway.contract;

import dev.mikan.testing.DockerRig;

class BusyboxNetworkTest extends ImageNetworkContract {
    @Override
    DockerRig rig() {
        return DockerRig.docker();
    }

    @Override
    String image() {
        return rig().busybox();
    }
}
