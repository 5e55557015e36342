package dev.mikan.backends.host;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

class HostContractTest extends SandboxContract {
    @Override
    protected void configure(Sandboxes.Builder builder) {
        builder.mode("host");
    }

    @Override
    protected void killSandbox(Sandbox sandbox) {
        ProcessHandle.current()
                .children()
                .filter(child -> isShellOfThisTest(child.pid()))
                .flatMap(shell -> Stream.concat(Stream.of(shell), shell.descendants()))
                .toList()
                .forEach(ProcessHandle::destroyForcibly);
    }

    private static boolean isShellOfThisTest(long pid) {
        try {
            return Files.readString(Path.of("/proc/" + pid + "/cmdline")).equals("sh\0");
        } catch (IOException e) {
            return false;
        }
    }
}
