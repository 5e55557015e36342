package dev.mikan.backends.kubernetes;

import static dev.mikan.backends.kubernetes.ClusterRig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ClusterRefusalsTest extends ClusterFixture {
    @Test
    void anImageThatCannotBePulledFailsWithTheKubeletsReason() {
        mode = "kubernetes:localhost/absent:1";
        Sandbox sandbox = open().conversation("a");
        assertRefused(
                Kind.UNAVAILABLE,
                () -> sandbox.run("true"),
                "ImagePull",
                "localhost/absent:1",
                "connection refused",
                "pullSecrets");
        eventually(() -> pods(sandbox).isEmpty());
    }

    @Test
    void aPodThatCannotBeScheduledFailsWithTheSchedulersReasonUntilTheSettingsAreCorrected() {
        settings("", "'nodeSelector': {'disk': 'none'}");
        Sandbox sandbox = open().conversation("a");
        assertRefused(
                Kind.BUSY,
                () -> sandbox.run("true"),
                "cannot be scheduled",
                "didn't match Pod's node affinity/selector");
        assertThat(sandbox.status().state()).isEqualTo(SandboxStatus.State.STOPPED);
        settings("", "");
        output(sandbox, "true");
    }

    @Test
    void aMissingStorageClassIsNamedAndLeavesNoClaimInTheWay() {
        settings("", "'storageClass': 'absent'");
        Sandbox sandbox = open().conversation("a");
        assertRefused(Kind.UNAVAILABLE, () -> sandbox.run("true"), "\"absent\" not found", "storageClass");
        settings("", "");
        output(sandbox, "true");
    }

    @Test
    void aFullQuotaFailsWithItsName() throws IOException {
        useOwnNamespace(role -> role);
        rig.create(
                namespace, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}, spec: {hard: {pods: '0'}}}");
        eventually(() -> !rig.admin
                .resourceQuotas()
                .inNamespace(namespace)
                .withName("tight")
                .get()
                .getStatus()
                .getUsed()
                .isEmpty());
        assertRefused(Kind.BUSY, () -> open().conversation("a").run("true"), "exceeded quota: tight");
    }

    @Test
    void aMissingPermissionIsNamedByTheCommandAndByDoctor() throws IOException {
        useOwnNamespace(role -> role.replace("[pods/exec]", "[pods/log]"));
        assertRefused(
                Kind.DENIED,
                () -> open().conversation("a").run("true"),
                "system:serviceaccount:mikan:mikan",
                "pods/exec",
                "deploy/kubernetes");
        assertThat(builder().diagnose())
                .anyMatch(finding -> finding.level() == Finding.Level.PROBLEM
                        && finding.detail().contains("get pods/exec, create pods/exec."));
    }

    @Test
    void withoutPermissionForTheNetworkPolicyNoPodIsMade() throws IOException {
        useOwnNamespace(role -> role.replace("[networkpolicies]", "[ingresses]"));
        Sandbox sandbox = open().conversation("a");
        assertRefused(Kind.DENIED, () -> sandbox.run("true"), "cannot get resource \"networkpolicies\"");
        assertThat(pods(sandbox)).isEmpty();
    }

    @Test
    void theDeployedRoleIsEnoughAndReachesNoOtherNamespace() {
        assertThat(builder().diagnose())
                .noneMatch(finding -> finding.level() == Finding.Level.PROBLEM)
                .extracting(Finding::subject)
                .contains("cluster", "permissions", "pod");
        assertThat(state).doesNotExist();
        PrivateFiles.write(
                state.resolve("settings.json"),
                "{\"sandbox\": {\"kubernetes\": {\"namespace\": \"mikan\"}}}".getBytes(UTF_8));
        assertRefused(Kind.DENIED, this::open, "cannot list resource \"pods\"", "namespace \"mikan\"");
    }

    @Test
    void theServersPodIsAdmittedUnderTheRestrictedStandard() {
        eventually(
                () -> !rig.admin.pods().inNamespace("mikan").list().getItems().isEmpty());
    }

    @Test
    void aStrangersClaimOfTheSameNameIsLeftAlone() throws IOException {
        useOwnNamespace(role -> role);
        String name = "mikan-sandbox-a-"
                + StateDirectory.open(state, Optional.empty()).instance();
        rig.create(
                namespace,
                "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name
                        + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}");
        Sandbox sandbox = open().conversation("a");
        assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), name, "leaves it alone");
        sandbox.purge();
        assertThat(rig.admin
                        .persistentVolumeClaims()
                        .inNamespace(namespace)
                        .withName(name)
                        .get())
                .matches(claim -> !Pods.deleting(claim));
    }

    @Test
    void aBadTokenOrAServerThatIsDownIsRefusedAtOpen() throws IOException {
        Path file = directory.resolve("kubeconfig");
        Runnable open = () -> builder()
                .environment(Map.of("KUBECONFIG", file.toString()))
                .open()
                .close();
        Files.writeString(file, rig.kubeconfig(rig.admin.getMasterUrl().toString(), "expired"));
        assertRefused(Kind.DENIED, open, "Unauthorized", "Renew");

        int port;
        try (var server = new ServerSocket(0, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
            port = server.getLocalPort();
        }
        Files.writeString(file, rig.kubeconfig("https://127.0.0.1:" + port, "expired"));
        assertRefused(Kind.UNAVAILABLE, open, "127.0.0.1:" + port, "Check that the cluster is up");
    }

    @Test
    void aClientKeyInTheOlderEllipticCurveFormatSignsIn() throws IOException {
        String key = rig.directory + "/admin.key";
        Program.run(List.of("openssl", "ec", "-in", key, "-out", directory + "/sec1.key"), Map.of())
                .orThrow();
        Path file = Files.writeString(
                directory.resolve("kubeconfig"),
                Files.readString(rig.directory.resolve("kubeconfig")).replace(key, directory + "/sec1.key"));
        try (Cluster cluster = Cluster.connect(
                ClusterConfig.find(Map.of("KUBECONFIG", file.toString()), directory), Optional.empty())) {
            assertThat(cluster.pod("absent")).isEmpty();
        }
    }

    @Test
    void insideAPodItSignsInWithTheServiceAccountAndFollowsItsRotation() throws IOException {
        Files.copy(rig.directory.resolve("ca.crt"), directory.resolve("ca.crt"));
        Files.writeString(directory.resolve("namespace"), ClusterRig.NAMESPACE);
        Files.writeString(directory.resolve("token"), rig.token);
        var environment = Map.of(
                "KUBERNETES_SERVICE_HOST",
                "127.0.0.1",
                "KUBERNETES_SERVICE_PORT",
                String.valueOf(rig.admin.getMasterUrl().getPort()));
        try (Cluster cluster = Cluster.connect(ClusterConfig.find(environment, directory), Optional.empty())) {
            assertThat(cluster.pod("absent")).isEmpty();
            Files.writeString(directory.resolve("token"), "rotated");
            assertRefused(Kind.DENIED, () -> cluster.pod("absent"), "Unauthorized");
        }
    }
}
