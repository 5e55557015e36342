package dev.mikan.backends.kubernetes;

import dev.mikan.Limits;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Network;

/** The settings that a pod is built from, for a conversation or for a trial. */
record PodSettings(String image, Limits limits, Network network, KubernetesOptions options) {
    static PodSettings of(MachineSpec spec) {
        return new PodSettings(spec.image(), spec.limits(), spec.network(), spec.options(KubernetesOptions.class));
    }

    boolean isFiltered() {
        return network == Network.FILTERED;
    }
}
