package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterConfigTest {
    @TempDir
    Path directory;

    private Config find(Map<String, String> environment) {
        return ClusterConfig.find(environment, directory.resolve("account"));
    }

    @Test
    void withNothingConfiguredNoClusterIsGuessed() {
        assertThatThrownBy(() -> find(Map.of("HOME", directory.toString()))).hasMessageContaining("Set KUBECONFIG");
        assertThatThrownBy(() -> find(Map.of("KUBECONFIG", directory + "/absent")))
                .hasMessageContaining("/absent', which is no file");
    }

    @Test
    void theFilesInKubeconfigAreMerged() throws IOException {
        Path first = Files.writeString(directory.resolve("first"), """
                current-context: mine
                contexts: [{name: mine, context: {cluster: near, user: me, namespace: agents}}]
                """);
        Path second = Files.writeString(directory.resolve("second"), """
                clusters: [{name: near, cluster: {server: "https://127.0.0.1:1"}}]
                users: [{name: me, user: {token: abc}}]
                """);
        Config config = find(Map.of("KUBECONFIG", first + ":" + directory + "/absent:" + second));
        assertThat(config.getMasterUrl()).isEqualTo("https://127.0.0.1:1/");
        assertThat(config.getNamespace()).isEqualTo("agents");
        assertThatThrownBy(() -> find(Map.of("KUBECONFIG", first.toString())))
                .hasMessageContaining("no current context with a cluster");
    }

    @Test
    void aBrokenKubeconfigIsNamedAndNotQuoted() throws IOException {
        Path file = Files.createDirectory(directory.resolve(".kube")).resolve("config");
        Files.writeString(file, "users: [{token: hunter2\n  oops: : ]");
        assertThatThrownBy(() -> find(Map.of("HOME", directory.toString())))
                .hasMessageContaining(file.toString())
                .hasMessageNotContaining("hunter2")
                .hasNoCause();
    }
}
