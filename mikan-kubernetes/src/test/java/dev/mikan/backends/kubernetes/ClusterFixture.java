package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A state directory for each test. They run side by side, since most of their time is spent waiting for pods. */
@Execution(ExecutionMode.CONCURRENT)
abstract class ClusterFixture {
    @TempDir
    Path directory;

    ClusterRig rig;
    Path state;
    String mode = ClusterRig.MODE;
    String namespace = ClusterRig.NAMESPACE;
    final List<Event> events = new CopyOnWriteArrayList<>();
    final AtomicReference<Duration> skew = new AtomicReference<>(Duration.ZERO);
    private final List<Sandboxes> opened = new ArrayList<>();
    private PolicyStandIn standIn;

    @BeforeEach
    void findCluster() {
        rig = ClusterRig.get();
        state = directory.resolve("state");
    }

    @AfterEach
    void cleanUp() {
        opened.forEach(Sandboxes::close);
        if (standIn != null) {
            standIn.close();
        }
        if (rig != null && !namespace.equals(ClusterRig.NAMESPACE)) {
            rig.admin.namespaces().withName(namespace).delete();
        } else if (rig != null) {
            String instance = StateDirectory.open(state, Optional.empty()).instance();
            rig.admin
                    .pods()
                    .inNamespace(namespace)
                    .withLabel(ObjectNames.INSTANCE, instance)
                    .delete();
            rig.admin
                    .persistentVolumeClaims()
                    .inNamespace(namespace)
                    .withLabel(ObjectNames.INSTANCE, instance)
                    .delete();
        }
    }

    Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .mode(mode)
                .workspace(directory.resolve("workspace"))
                .stateDirectory(state)
                .environment(rig.environment())
                .onEvent(events::add)
                .sweep(false)
                .clock(() -> Instant.now().plus(skew.get()));
    }

    Sandboxes open() {
        opened.add(builder().open());
        return opened.getLast();
    }

    /** Writes the keys under {@code sandbox}, and those under {@code sandbox.kubernetes}, with ' for ". */
    void settings(String sandbox, String kubernetes) {
        String json = "{'sandbox': {" + sandbox + (sandbox.isEmpty() ? "" : ", ") + "'kubernetes': {'namespace': '"
                + namespace + "'" + (kubernetes.isEmpty() ? "" : ", ") + kubernetes + "}}}";
        PrivateFiles.write(
                state.resolve("settings.json"), json.replace('\'', '"').getBytes(UTF_8));
    }

    void useOwnNamespace(UnaryOperator<String> roleChange) throws IOException {
        namespace = rig.namespace(roleChange);
        settings("", "");
    }

    /** Moves to a namespace of its own, in which firewall rules follow the network policies. */
    PolicyStandIn enforcePolicies() throws IOException {
        useOwnNamespace(role -> role);
        standIn = new PolicyStandIn(rig, namespace);
        return standIn;
    }

    static String policy(String name, String pods, String rules) {
        return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + name
                + "}, spec: {podSelector: " + pods + ", " + rules + "}}";
    }

    /** All the namespace's pods that are not being deleted. */
    List<String> podNames() {
        return rig.admin.pods().inNamespace(namespace).list().getItems().stream()
                .filter(pod -> !Pods.deleting(pod))
                .map(Pods::name)
                .toList();
    }

    List<String> policyNames() {
        return rig.admin.network().v1().networkPolicies().inNamespace(namespace).list().getItems().stream()
                .map(policy -> policy.getMetadata().getName())
                .toList();
    }

    List<Pod> pods(Sandbox sandbox) {
        return rig.pods(namespace, state, sandbox);
    }

    List<PersistentVolumeClaim> claims(Sandbox sandbox) {
        return rig.claims(namespace, state, sandbox);
    }

    static String output(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        assertThat(result.stderr()).isEmpty();
        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(0));
        return result.stdout().strip();
    }

    static void assertRefused(Kind kind, Runnable action, String... words) {
        assertThatThrownBy(action::run)
                .hasMessageContainingAll(words)
                .hasMessageNotContaining("\n")
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind));
    }
}
