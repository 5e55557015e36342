package dev.mikan.backends.local;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;

class LocalContractTest extends SandboxContract {
    @Override
    protected void configure(Sandboxes.Builder builder) {
        LocalRig.requireBubblewrap();
        builder.mode("local");
    }

    @Override
    protected void killSandbox(Sandbox sandbox) {
        LocalRig.processesOf(sandbox).forEach(ProcessHandle::destroyForcibly);
    }
}
