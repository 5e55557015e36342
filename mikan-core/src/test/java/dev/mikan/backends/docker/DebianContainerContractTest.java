package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class DebianContainerContractTest extends ContainerContract {
    @Override
    String image(DockerRig rig) {
        return rig.debian();
    }
}
