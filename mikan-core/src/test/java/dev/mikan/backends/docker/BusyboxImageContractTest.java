package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;

class BusyboxImageContractTest extends ImageContract {
    @Override
    DockerRig rig() {
        return DockerRig.docker();
    }

    /** The steps that follow a change in the engine. */
    @Override
    protected boolean isKilledAt(String step) {
        return step.matches("Saving the directory|Committing|Swapping the home|Recording the restore");
    }

    @Override
    String image() {
        return rig().busybox();
    }
}
