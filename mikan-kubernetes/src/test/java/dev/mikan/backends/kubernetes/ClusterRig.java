package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Sandbox;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The k8s rig with deploy/kubernetes applied. mikan signs in as the service account; only tests are administrators. */
final class ClusterRig {
    static final String MODE = "kubernetes:localhost/busybox:1";
    static final String NAMESPACE = "mikan-sandboxes";
    static final Path MANIFESTS = Rigs.project().resolve("deploy/kubernetes");

    private static ClusterRig instance;

    final Path directory;
    final KubernetesClient admin;
    final String token;
    private final Path kubeconfig;

    private ClusterRig(Path directory) {
        this.directory = directory;
        kubectl("apply", "-k", MANIFESTS.toString());
        admin = new KubernetesClientBuilder()
                .withConfig(ClusterConfig.find(Map.of("KUBECONFIG", directory + "/kubeconfig"), directory))
                .build();
        token = kubectl("-n", "mikan", "create", "token", "mikan", "--duration=2h");
        kubeconfig = directory.resolve("mikan-kubeconfig");
        PrivateFiles.write(
                kubeconfig, kubeconfig(admin.getMasterUrl().toString(), token).getBytes(UTF_8));
        awaitAccount(NAMESPACE);
    }

    static synchronized ClusterRig get() {
        Path directory = Rigs.require("k8s");
        if (instance == null) {
            instance = new ClusterRig(directory);
        }
        return instance;
    }

    String kubeconfig(String server, String bearer) {
        return """
                {"apiVersion": "v1", "kind": "Config", "current-context": "rig",
                 "clusters": [{"name": "rig", "cluster": {"server": "%s", "certificate-authority": "%s/ca.crt"}}],
                 "users": [{"name": "mikan", "user": {"token": "%s"}}],
                 "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "mikan", "namespace": "%s"}}]}
                """.formatted(server, directory, bearer, NAMESPACE);
    }

    Map<String, String> environment() {
        return Map.of("KUBECONFIG", kubeconfig.toString());
    }

    String kubectl(String... arguments) {
        Stream<String> program = Stream.of(
                directory.resolve("kubectl").toString(),
                "--kubeconfig=" + directory.resolve("kubeconfig"),
                "--cache-dir=" + directory.resolve("kubectl-cache"));
        return Program.run(Stream.concat(program, Stream.of(arguments)).toList(), Map.of())
                .orThrow();
    }

    /** A new namespace in which the service account has the deployed Role, as {@code change} leaves its manifest. */
    String namespace(UnaryOperator<String> change) throws IOException {
        String name = "test-" + Hex.random(4);
        create("default", "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}");
        create(
                name,
                change.apply(Files.readString(MANIFESTS.resolve("role.yaml")).replace(NAMESPACE, name)));
        awaitAccount(name);
        return name;
    }

    void create(String namespace, String yaml) {
        // The document marker keeps the client from taking YAML in braces for JSON.
        admin.load(new ByteArrayInputStream(("---\n" + yaml).getBytes(UTF_8)))
                .inNamespace(namespace)
                .create();
    }

    /** Starts the pod {@code web}, which serves its {@code /etc} on port 80, and returns its address once it answers. */
    String webServer(String namespace) {
        create(namespace, """
                {apiVersion: v1, kind: Pod, metadata: {name: web},
                 spec: {terminationGracePeriodSeconds: 0,
                        containers: [{name: sandbox, image: "localhost/busybox:1", command: [httpd, -f, -h, /etc]}]}}""");
        var pod = admin.pods().inNamespace(namespace).withName("web");
        eventually(() -> Pods.running(pod.get()));
        String address = pod.get().getStatus().getPodIP();
        List<String> fetch = Rigs.in("k8s", "curl", "-sf", "--noproxy", "*", "http://" + address + "/group");
        eventually(() -> Program.run(fetch, Map.of()).exitCode() == 0);
        return address;
    }

    private void awaitAccount(String namespace) {
        eventually(() -> admin.serviceAccounts()
                        .inNamespace(namespace)
                        .withName("default")
                        .get()
                != null);
    }

    /** The conversation's pods in a namespace, for one state directory. */
    List<Pod> pods(String namespace, Path state, Sandbox sandbox) {
        return admin.pods()
                .inNamespace(namespace)
                .withLabels(labels(state, sandbox))
                .list()
                .getItems();
    }

    List<PersistentVolumeClaim> claims(String namespace, Path state, Sandbox sandbox) {
        return admin.persistentVolumeClaims()
                .inNamespace(namespace)
                .withLabels(labels(state, sandbox))
                .list()
                .getItems();
    }

    private static Map<String, String> labels(Path state, Sandbox sandbox) {
        return Map.of(
                ObjectNames.INSTANCE,
                StateDirectory.open(state, Optional.empty()).instance(),
                ObjectNames.KEY,
                sandbox.key());
    }

    static void eventually(Callable<Boolean> condition) {
        org.awaitility.Awaitility.await()
                .atMost(Duration.ofSeconds(90))
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .until(condition);
    }
}
