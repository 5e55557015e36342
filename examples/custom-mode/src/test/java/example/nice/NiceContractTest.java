package example.nice;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;

class NiceContractTest extends SandboxContract {
    @Override
    protected void configure(Sandboxes.Builder builder) {
        builder.mode("nice:1");
    }

    /** The mode's shells are the only processes that this JVM starts. */
    @Override
    protected void killSandbox(Sandbox sandbox) {
        ProcessHandle.current().descendants().toList().forEach(ProcessHandle::destroyForcibly);
    }
}
