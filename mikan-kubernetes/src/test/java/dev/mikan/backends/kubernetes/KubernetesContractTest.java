package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;

class KubernetesContractTest extends SandboxContract {
    @Override
    protected void configure(Sandboxes.Builder builder) {
        builder.mode(ClusterRig.MODE).environment(ClusterRig.get().environment());
    }

    /** The rig enforces no NetworkPolicy. So this checks only that one selects the pod, and that none lets anything in. */
    @Override
    protected void assertPortsAreClosed(Sandbox server, Runnable assertByConnecting) {
        ClusterRig rig = ClusterRig.get();
        Pod pod = rig.pods(ClusterRig.NAMESPACE, state, server).getFirst();
        assertThat(pod.getSpec().getHostNetwork()).isNotEqualTo(true);
        assertThat(rig.admin
                        .network()
                        .v1()
                        .networkPolicies()
                        .inNamespace(ClusterRig.NAMESPACE)
                        .list()
                        .getItems())
                .map(NetworkPolicy::getSpec)
                .filteredOn(policy -> policy.getPolicyTypes().contains("Ingress")
                        && policy.getPodSelector().getMatchExpressions().isEmpty()
                        && pod.getMetadata()
                                .getLabels()
                                .entrySet()
                                .containsAll(
                                        policy.getPodSelector().getMatchLabels().entrySet()))
                .isNotEmpty()
                .allSatisfy(policy -> assertThat(policy.getIngress()).isEmpty());
    }

    @Override
    protected boolean isKilledAt(String step) {
        return step.matches("(Saving|Swapping) the home");
    }

    @Override
    protected void assertNothingIsLeftOf(String key) {
        eventually(() -> ClusterRig.get()
                .admin
                .pods()
                .inNamespace(ClusterRig.NAMESPACE)
                .withLabel(ObjectNames.FILES_OF, key)
                .list()
                .getItems()
                .isEmpty());
    }

    @Override
    protected void killSandbox(Sandbox sandbox) {
        ClusterRig rig = ClusterRig.get();
        rig.admin
                .resource(rig.pods(ClusterRig.NAMESPACE, state, sandbox).getFirst())
                .delete();
    }
}
