package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandboxes;
import dev.mikan.testing.AptRepository;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.Rigs;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ImageAgentTest extends ScriptedAgent {
    @Override
    String configure(Sandboxes.Builder builder) {
        DockerRig rig = DockerRig.docker();
        builder.mode("image:" + rig.workbench()).environment(rig.environment());
        // The address of the rig's default bridge, which exists only in the rig's network namespace.
        return onHost(Rigs.project(), "scripts/rig in docker ip -4 -br address show docker0")
                .replaceFirst(".*\\s([\\d.]+)/.*", "$1");
    }

    @Override
    List<String> nearSandboxes(List<String> command) {
        return Rigs.in("docker", command.toArray(String[]::new));
    }

    @Test
    void installsAPackageAndIsToldWhatAnotherNeeds() {
        onHost(served, AptRepository.BUILD.replace("/tmp/apt", "apt"));
        bash("echo 'deb [trusted=yes] " + url + "/apt ./' > /etc/apt/sources.list");
        assertThat(bash("apt-get update && apt-get install -y greeter && greet"))
                .contains("greetings")
                .doesNotContain("W:", "image.install");
        assertThat(call("bash", Map.of("command", "apt install -y service")).text())
                .contains("sandbox.image.install");
    }

    @Test
    void pythonResolvesTheHostName() {
        assertThat(bash("python3 -c 'import socket; print(socket.gethostbyname(socket.gethostname()))'"))
                .contains("10.213.");
    }
}
