package dev.mikan.backends.kubernetes;

import static dev.mikan.backends.kubernetes.ClusterRig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.internal.store.state.PrivateFiles;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** When a cluster may have a filtered sandbox, and when not. */
class NetworkPolicyProbeTest extends ClusterFixture {
    private static final String FILTERED = "'network': 'filtered'";

    @Test
    void whereNothingEnforcesPoliciesAFilteredSandboxIsRefusedAndDoctorSaysWhy() throws IOException {
        useOwnNamespace(role -> role);
        settings(FILTERED, "");
        Sandbox sandbox = open().conversation("a");
        var doctor = CompletableFuture.supplyAsync(this::probeFinding, Thread::startVirtualThread);
        assertRefused(Kind.UNSUPPORTED, () -> sandbox.run("true"), "does not enforce NetworkPolicy", "network plugin");
        assertThat(doctor.join().level()).isEqualTo(Finding.Level.PROBLEM);
        assertThat(doctor.join().detail()).contains("does not enforce NetworkPolicy");
        assertThat(podNames()).isEmpty();
        assertThat(policyNames()).singleElement().asString().startsWith("mikan-filtered-");
    }

    @Test
    void aWallAgainstIngressAloneIsNotEnoughAndThePodWithANetworkRunsNoFurtherCommand() throws IOException {
        enforcePolicies().directions = List.of("Ingress");
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "touch /tmp/before");
        settings(FILTERED, "");
        assertRefused(Kind.UNSUPPORTED, () -> sandbox.run("touch /tmp/after"), "does not enforce NetworkPolicy");
        settings("", "");
        assertThat(output(sandbox, "ls /tmp")).isEqualTo("before");
        assertThat(podNames()).hasSize(1);
    }

    @Test
    void aProbeThatCouldNeverConnectProvesNothing() throws IOException {
        enforcePolicies().honours = policy -> !policy.getMetadata().getName().endsWith("-pass");
        settings(FILTERED, "");
        Sandbox sandbox = open().conversation("a");
        assertRefused(
                Kind.UNSUPPORTED,
                // On a busy machine the probe can connect before the stand-in has put up any wall. That is a fair
                // control.
                () -> IntStream.range(0, 3).forEach(attempt -> {
                    sandbox.run("true");
                    sandbox.stop();
                }),
                "could not show",
                "even while a policy allowed that");
        assertThat(podNames()).isEmpty();
    }

    @Test
    void doctorPassesAClusterThatRejectsPacketsUnderTheRestrictedStandardAndLeavesNothing() throws IOException {
        enforcePolicies().verdict = "REJECT";
        rig.admin.namespaces().withName(namespace).edit(found -> {
            found.getMetadata().getLabels().put("pod-security.kubernetes.io/enforce", "restricted");
            return found;
        });
        settings(FILTERED + ", 'image': {'user': '4321'}", "");
        assertThat(probeFinding().level()).isEqualTo(Finding.Level.OK);
        assertThat(podNames()).isEmpty();
        assertThat(policyNames()).isEmpty();
    }

    @Test
    void aPolicyThatOpensTheSandboxIsNamedBeforeThePodIsMadeAndWhenItComesLater() throws IOException {
        enforcePolicies();
        settings(FILTERED, "");
        // The probe could not see this one, since it opens only a port that the probe does not try.
        rig.create(namespace, policy("dns", "{}", "policyTypes: [Egress], egress: [{ports: [{port: 53}]}]"));
        Sandbox sandbox = open().conversation("a");
        assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), "policy dns allows traffic out of", "mikan.network");
        assertThat(podNames()).isEmpty();

        deletePolicy("dns");
        String others = "{matchExpressions: [{key: mikan.network, operator: NotIn, values: [filtered]}]}";
        rig.create(namespace, policy("dns", others, "policyTypes: [Egress], egress: [{ports: [{port: 53}]}]"));
        output(sandbox, "touch /tmp/same");

        rig.create(namespace, policy("peers", "{}", "ingress: [{from: [{podSelector: {}}]}]"));
        assertRefused(Kind.CONFLICT, () -> open().conversation("a").run("true"), "policy peers allows traffic into");
        deletePolicy("peers");
        assertThat(output(open().conversation("a"), "ls /tmp")).isEqualTo("same");
        aRunningPodThatWasNeverProbedIsReplacedBeforeAnyCommand();
    }

    private void aRunningPodThatWasNeverProbedIsReplacedBeforeAnyCommand() {
        // This is what a mikan leaves that is killed during a start.
        PrivateFiles.delete(state.resolve("kubernetes"));
        Result result = open().conversation("a").run("ls /tmp");
        assertThat(result.stdout()).isEmpty();
        assertThat(result.notices()).anyMatch(notice -> notice.contains("its network had not been probed"));
        eventually(() -> podNames().size() == 1);
    }

    @Test
    void theRoleOfEarlierReleasesLacksOnlyWhatAFilteredNetworkNeeds() throws IOException {
        useOwnNamespace(role -> role.replace("[list, delete]", "[get]"));
        assertThat(builder().diagnose()).noneMatch(finding -> finding.level() == Finding.Level.PROBLEM);
        settings(FILTERED, "");
        assertThat(builder().diagnose())
                .anyMatch(finding -> finding.detail().contains("list networkpolicies, delete networkpolicies"));
        assertRefused(Kind.DENIED, () -> open().conversation("a").run("true"), "cannot list", "networkpolicies");
        assertThat(podNames()).isEmpty();
    }

    private Finding probeFinding() {
        return builder().diagnose().stream()
                .filter(finding -> finding.subject().equals("network policy"))
                .findFirst()
                .orElseThrow();
    }

    private void deletePolicy(String name) {
        rig.admin
                .resources(NetworkPolicy.class)
                .inNamespace(namespace)
                .withName(name)
                .delete();
    }
}
