package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** What a pod with a filtered network is like. */
class FilteredPodTest extends ClusterFixture {
    @Test
    void aPodWithANetworkIsReplacedByOneThatCannotReachWhatItReached() throws IOException {
        enforcePolicies();
        rig.create(namespace, """
                {apiVersion: v1, kind: Pod, metadata: {name: web},
                 spec: {terminationGracePeriodSeconds: 0,
                        containers: [{name: sandbox, image: "localhost/busybox:1", command: [httpd, -f, -h, /etc]}]}}""");
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        sandbox.warm();
        var web = rig.admin.pods().inNamespace(namespace).withName("web");
        ClusterRig.eventually(() -> Pods.running(web.get()));
        String fetch = "timeout 2 wget -qO- http://" + web.get().getStatus().getPodIP() + "/group";
        ClusterRig.eventually(() -> sandbox.run(fetch).stdout().startsWith("root:"));

        var job = sandbox.jobs().start(Command.of("sleep 300"));
        settings("'network': 'filtered'", "");
        assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), "its network setting changed");
        sandbox.jobs().kill(job.id());
        Result replaced = sandbox.run(fetch);
        assertThat(replaced.notices()).anyMatch(notice -> notice.contains("its network setting changed"));
        assertThat(replaced.succeeded()).isFalse();
        assertThat(replaced.stdout()).isEmpty();

        assertThat(output(sandbox, "cat /etc/resolv.conf")).isEqualTo("nameserver 127.0.0.1");
        assertThat(output(sandbox, "cat /proc/sys/net/ipv4/ip_unprivileged_port_start"))
                .isEqualTo("0");
        assertThat(podNames())
                .containsExactlyInAnyOrder("web", Pods.name(pods(sandbox).getFirst()));
        assertThat(policyNames()).noneMatch(name -> name.startsWith("mikan-probe-"));
    }

    @Test
    void anOrdinaryUserIsFilteredInANamespaceWithStrictRules() throws IOException {
        enforcePolicies();
        rig.create(namespace, policy("nothing", "{}", "policyTypes: [Ingress, Egress]"));
        rig.create(
                namespace,
                "{apiVersion: v1, kind: LimitRange, metadata: {name: least}, spec: {limits: [{type: Container, min: {memory: 32Mi}}]}}");
        settings("'network': 'filtered', 'memory': '128m', 'image': {'user': '4321:4321'}", "");
        assertThat(output(open().conversation("a"), "id -u")).isEqualTo("4321");
    }
}
