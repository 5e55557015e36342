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
    void restoresASandboxThatItWreckedAndGoesOn() {
        AgentTools tools = AgentTools.of(sandboxes.conversation("wrecker"));
        tools.call(
                "bash",
                Map.of(
                        "command",
                        "echo work > file; echo home > ~/file; echo 'echo tool' > /usr/bin/tool; chmod +x /usr/bin/tool"));
        assertThat(tools.call("sandbox", Map.of("action", "snapshot", "name", "good"))
                        .text())
                .startsWith("Saved the snapshot good");
        tools.call("bash", Map.of("command", "rm -rf /usr/bin ~ ./*"));

        for (ToolResult broken : List.of(
                tools.call("bash", Map.of("command", "ls")),
                tools.call("read", Map.of("path", "file")),
                tools.call("bash", Map.of("command", "ls", "background", true)))) {
            assertThat(broken.text()).contains("sandbox {\"action\": \"restore\", \"name\": \"good\"}");
        }
        assertThat(tools.call("sandbox", Map.of("action", "restore", "name", "good"))
                        .text())
                .startsWith("Restored good");
        assertThat(tools.call("bash", Map.of("command", "cat file ~/file; tool; python3 -c 'print(6 * 7)'"))
                        .text())
                .isEqualTo("work\nhome\ntool\n42\n");
        assertThat(tools.call("sandbox", Map.of("action", "snapshots")).text()).contains("good: ", "before-restore: ");
    }

    @Test
    void aFileToolThatMissesAProgramNamesTheSnapshotToRestore() {
        AgentTools tools = AgentTools.of(sandboxes.conversation("careless"));
        tools.call("bash", Map.of("command", "echo work > file"));
        tools.call("sandbox", Map.of("action", "snapshot", "name", "good"));
        tools.call("bash", Map.of("command", "rm /usr/bin/mv /usr/bin/cat"));

        for (ToolResult broken : List.of(
                tools.call("read", Map.of("path", "file")),
                tools.call("write", Map.of("path", "file", "content", "new")))) {
            assertThat(broken.text()).contains("mikan rm", "sandbox {\"action\": \"restore\", \"name\": \"good\"}");
        }
    }

    @Test
    void pythonResolvesTheHostName() {
        assertThat(bash("python3 -c 'import socket; print(socket.gethostbyname(socket.gethostname()))'"))
                .contains("10.213.");
    }
}
