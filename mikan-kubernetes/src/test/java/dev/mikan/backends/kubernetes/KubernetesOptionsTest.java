package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Sandboxes;
import dev.mikan.internal.guest.SystemOptions;
import dev.mikan.spi.BackendSettings;
import dev.mikan.testing.TestSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class KubernetesOptionsTest {
    private final KubernetesProvider provider = new KubernetesProvider();

    @Test
    void everyKeyReachesItsPlace() {
        BackendSettings settings = TestSettings.read(provider, """
                "image": {"sharedReadOnly": true, "user": "1000:1000", "install": true, "shmSize": "1g"},
                "kubernetes": {"namespace": "bots", "storageClass": "fast", "storageSize": "5Gi", "sharedClaim": "common",
                  "runtimeClass": "gvisor", "nodeSelector": {"kubernetes.io/os": "linux"}, "pullSecrets": ["registry"],
                  "tolerations": [{"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}]}
                """);
        assertThat(settings.options())
                .isEqualTo(new KubernetesOptions(
                        Optional.of("bots"),
                        Optional.of("fast"),
                        "5Gi",
                        Optional.of("common"),
                        true,
                        Optional.of("1000:1000"),
                        Optional.of("gvisor"),
                        Map.of("kubernetes.io/os", "linux"),
                        List.of(new KubernetesOptions.Toleration(
                                Optional.of("k"),
                                Optional.of("Exists"),
                                Optional.empty(),
                                Optional.of("NoExecute"),
                                Optional.of(30L))),
                        List.of("registry"),
                        new SystemOptions(true, 1L << 30)));
    }

    @Test
    void aBadValueIsRefused() {
        TestSettings.assertRefused(
                provider, "\"kubernetes\": {\"storageSize\": \"5g\"}", "sandbox.kubernetes.storageSize");
        TestSettings.assertRefused(
                provider, "\"kubernetes\": {\"tolerations\": [{\"effect\": \"x\"}]}", "sandbox.kubernetes.tolerations");
    }

    @Test
    void theModeStringNamesAnImage() {
        Sandboxes.builder().mode("kubernetes:alpine:3");
        assertThatThrownBy(() -> Sandboxes.builder().mode("kubernetes:a b"))
                .hasMessageContaining("such as kubernetes:alpine");
    }
}
