package dev.mikan.backends.kubernetes;

import static dev.mikan.backends.kubernetes.ClusterRig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PodLifecycleTest extends ClusterFixture {
    @Test
    void anIdleSandboxLosesItsPodAndResumesWithItsFiles() {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        sandbox.vault().putFile("key", "secret".getBytes(UTF_8));
        output(sandbox, "echo work >notes; echo home >~/notes; touch /tmp/scratch");
        assertThat(sandboxes.prune()).isEmpty();

        skew.set(Duration.ofHours(1));
        assertThat(sandboxes.prune()).containsExactly(sandbox.id());
        assertThat(sandbox.status().state()).isEqualTo(SandboxStatus.State.STOPPED);
        eventually(() -> pods(sandbox).isEmpty());
        assertThat(output(sandbox, "cat notes ~/notes ~/key; ls /tmp")).isEqualTo("work\nhome\nsecret");
    }

    @Test
    void removingKeepsTheFilesAndPurgingDeletesThem() {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        output(sandbox, "touch kept");
        sandbox.remove();
        assertThat(sandboxes.list()).extracting(SandboxStatus::state).containsExactly(SandboxStatus.State.ABSENT);
        assertThat(output(sandbox, "ls")).isEqualTo("kept");
        sandbox.purge();
        assertThat(output(sandboxes.conversation("a"), "ls")).isEmpty();
    }

    @Test
    void aPodDeletedDuringACommandLosesThatCommandAndNoFile() {
        Sandbox sandbox = open().conversation("a");
        CompletableFuture<Result> running = CompletableFuture.supplyAsync(
                () -> sandbox.run("echo once >>runs; sleep 300"), Thread::startVirtualThread);
        eventually(() -> sandbox.run("test -s runs").succeeded());
        rig.admin.resource(pods(sandbox).getFirst()).delete();
        assertThat(running.join().outcome()).isEqualTo(new Outcome.Lost("the pod was deleted"));
        assertThat(output(sandbox, "cat runs")).isEqualTo("once");
    }

    @Test
    void twoMikansStartOnePodAndAnotherStateDirectoryHasItsOwn() throws Exception {
        List<Sandboxes> mikans = List.of(open(), open());
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<String> done : threads.invokeAll(IntStream.range(0, 6)
                    .<Callable<String>>mapToObj(
                            i -> () -> output(mikans.get(i % 2).conversation("a"), "touch /tmp/" + i))
                    .toList())) {
                done.get();
            }
        }
        try (Sandboxes stranger =
                builder().stateDirectory(directory.resolve("other")).open()) {
            assertThat(stranger.conversation("a").status().state()).isEqualTo(SandboxStatus.State.ABSENT);
            stranger.conversation("a").purge();
        }
        assertThat(output(mikans.getFirst().conversation("a"), "ls /tmp").lines())
                .hasSize(6);
    }

    @Test
    void aNewImageReplacesThePodOnlyIfItCanRun() {
        output(open().conversation("a"), "touch ~/kept /tmp/scratch");
        mode = "kubernetes:localhost/absent:1";
        assertRefused(Kind.UNAVAILABLE, () -> open().conversation("a").run("true"), "localhost/absent:1");
        mode = ClusterRig.MODE;
        assertThat(output(open().conversation("a"), "ls /tmp")).isEqualTo("scratch");

        mode = "kubernetes:localhost/busybox:user";
        Result replaced = open().conversation("a").run("id -u; ls ~; ls /tmp; touch ~/new new");
        assertThat(replaced.stdout()).isEqualTo("1000\nkept\n");
        assertThat(replaced.succeeded()).isTrue();
        assertThat(replaced.notices()).anyMatch(notice -> notice.contains("its image changed"));
    }

    @Test
    void aSharedClaimSuppliesMemorySkillsAndEventsAndNothingElse() throws IOException {
        useOwnNamespace(role -> role);
        rig.create(
                namespace,
                "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: team}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}");
        settings("", "'sharedClaim': 'team'");
        Sandboxes sandboxes = open();
        Sandbox alice = sandboxes.conversation("alice");
        alice.files().write("/workspace/MEMORY.md", "likes tea".getBytes(UTF_8));
        output(alice, "touch ../skills/brew private");

        settings("'image': {'sharedReadOnly': true}", "'sharedClaim': 'team'");
        Sandbox bob = sandboxes.conversation("bob");
        assertThat(output(bob, "cd /workspace; find . -mindepth 1; cat MEMORY.md")
                        .lines())
                .containsExactlyInAnyOrder(
                        "./MEMORY.md", "./skills", "./skills/brew", "./events", "./bob", "likes tea");
        assertThat(bob.run("touch ../events/x").stderr()).contains("Read-only");
    }

    @Test
    void aPodIsConfinedAndItsSpecHoldsTheSettingsAndNoSecret() {
        String runtime = "test-" + Hex.random(4);
        rig.create(
                "default",
                "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: " + runtime + "}, handler: runc}");
        settings(
                "'network': 'none'",
                "'storageClass': 'standard', 'storageSize': '2Gi', 'runtimeClass': '" + runtime
                        + "', 'pullSecrets': ['registry'],"
                        + " 'nodeSelector': {'kubernetes.io/hostname': 'node1'}, 'tolerations': [{'key': 'agents', 'operator': 'Exists'}]");
        Sandbox sandbox = open().conversation("a");
        sandbox.vault().putEnv("TOKEN", "env-secret");
        sandbox.vault().putFile("key", "file-secret".getBytes(UTF_8));

        assertThat(output(sandbox, "echo $TOKEN; cat ~/key").lines()).containsExactly("env-secret", "file-secret");
        assertThat(output(sandbox, "grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status")
                        .lines())
                .containsExactly(
                        "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2");
        assertThat(output(sandbox, "[ ! -e /var/run/secrets ] && find ~ . -type f -exec grep -l file-secret {} +; :"))
                .isEmpty();
        assertThat(sandbox.run("test -e /var/run/secrets").succeeded()).isFalse();
        output(sandbox, "for i in $(seq 200); do (true &); done");
        eventually(() -> output(sandbox, "cat /proc/[0-9]*/stat 2>/dev/null | grep -c ') Z '; :")
                .equals("0"));

        Pod pod = pods(sandbox).getFirst();
        assertThat(pod.toString()).doesNotContain("env-secret", "file-secret");
        assertThat(pod.getSpec().getEnableServiceLinks()).isFalse();
        assertThat(pod.getSpec().getRuntimeClassName()).isEqualTo(runtime);
        assertThat(pod.getSpec().getNodeSelector()).containsEntry("kubernetes.io/hostname", "node1");
        assertThat(pod.getSpec().getTolerations())
                .extracting(Toleration::getKey)
                .contains("agents");
        assertThat(pod.getSpec().getImagePullSecrets()).containsExactly(new LocalObjectReference("registry"));
        assertThat(claims(sandbox).getFirst().getSpec().getResources().getRequests())
                .containsEntry("storage", new Quantity("2Gi"));
        assertThat(deniedDirections(pod)).containsExactlyInAnyOrder("Ingress", "Egress");
        pod.getMetadata().getLabels().put(ObjectNames.NETWORK, "bridge");
        assertThat(deniedDirections(pod)).containsExactly("Ingress");
    }

    private List<String> deniedDirections(Pod pod) {
        return rig.admin.network().v1().networkPolicies().inNamespace(namespace).list().getItems().stream()
                .map(NetworkPolicy::getSpec)
                .filter(policy -> pod.getMetadata()
                        .getLabels()
                        .entrySet()
                        .containsAll(policy.getPodSelector().getMatchLabels().entrySet()))
                .filter(policy ->
                        policy.getIngress().isEmpty() && policy.getEgress().isEmpty())
                .flatMap(policy -> policy.getPolicyTypes().stream())
                .toList();
    }

    @Test
    void aStalledReaderStopsTheWriterInsteadOfFillingMemory() throws InterruptedException {
        Sandbox sandbox = open().conversation("a");
        var release = new CountDownLatch(1);
        var received = new AtomicLong();
        Execution flood = sandbox.start(
                Command.of(
                        "i=0; while [ $i -lt 100 ]; do head -c 1048576 /dev/zero; i=$((i + 1)); echo $i >>megabytes; done"),
                (stream, bytes) -> {
                    assertThatCode(release::await).doesNotThrowAnyException();
                    received.addAndGet(bytes.length);
                });
        try {
            // Until the count has stood still for a second. Only the buffers of the sockets on the way can take more.
            eventually(() -> sandbox.run(
                            "test -s megabytes && a=$(cat megabytes) && sleep 1 && [ \"$a\" = \"$(cat megabytes)\" ]")
                    .succeeded());
            assertThat(Integer.parseInt(output(sandbox, "tail -n 1 megabytes"))).isLessThan(100);
        } finally {
            release.countDown();
        }
        assertThat(flood.await().outcome()).isEqualTo(new Outcome.Exited(0));
        assertThat(received).hasValue(100L << 20);
    }

    @Test
    void whenMikanClosesItsShellsEnd() {
        Sandboxes first = open();
        String shell = output(
                first.conversation("a"),
                "p=$$; while q=$(cut -d ' ' -f 4 /proc/$p/stat); [ $q != 0 ]; do p=$q; done; echo $p");
        first.close();
        Sandbox sandbox = open().conversation("a");
        eventually(() -> !sandbox.run("test -e /proc/" + shell).succeeded());
    }
}
