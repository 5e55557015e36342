package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class BusyboxContainerContractTest extends ContainerContract {
    @Override
    String image(DockerRig rig) {
        return rig.busybox();
    }
}
