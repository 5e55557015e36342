package dev.mikan.backends.kubernetes;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;

class KubernetesContractTest extends SandboxContract {
    @Override
    protected void configure(Sandboxes.Builder builder) {
        builder.mode(ClusterRig.MODE).environment(ClusterRig.get().environment());
    }

    @Override
    protected void killSandbox(Sandbox sandbox) {
        ClusterRig rig = ClusterRig.get();
        rig.admin
                .resource(rig.pods(ClusterRig.NAMESPACE, state, sandbox).getFirst())
                .delete();
    }
}
