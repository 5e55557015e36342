package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.SandboxConfig;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The tools in a mode that declares no capability. */
class MissingCapabilitiesTest extends ToolsFixture {
    @Test
    void terminalAndPreviewAreNeitherOfferedNorMentioned() {
        List<ToolDefinition> tools = plainTools().definitions();

        assertThat(tools)
                .extracting(ToolDefinition::name)
                .containsExactly("bash", "read", "write", "edit", "job", "sandbox");
        assertThat(tools.getFirst().description()).contains("There is no terminal and no input");
        assertThat(plainTools().call("bash", Map.of("command", "tty")).text()).doesNotContain("terminal tool");
    }

    @Test
    void aCallOfEitherIsRefusedByTheCapabilitysName() {
        ToolResult terminal = plainTools().call("terminal", Map.of("action", "open"));
        ToolResult preview = plainTools().call("preview", Map.of("port", 3000));

        assertThat(List.of(terminal, preview)).allMatch(ToolResult::isError);
        assertThat(terminal.text()).contains("lacks TERMINALS", "Use bash");
        assertThat(preview.text()).contains("lacks PORTS");
    }

    private AgentTools plainTools() {
        SandboxConfig config = answering(SandboxConfig.class, sandbox.config(), "capabilities", Set.of());
        return AgentTools.of(answering(Sandbox.class, sandbox, "config", config));
    }

    /** The real object, except for one method. */
    private static <T> T answering(Class<T> type, T real, String name, Object answer) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) -> method.getName().equals(name) ? answer : method.invoke(real, arguments)));
    }
}
