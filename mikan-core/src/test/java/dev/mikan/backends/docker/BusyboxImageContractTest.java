package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class BusyboxImageContractTest extends ImageContract {
    @Override
    DockerRig rig() {
        return DockerRig.docker();
    }

    @Override
    String image() {
        return rig().busybox();
    }
}
