package dev.mikan.backends.kubernetes;

import static dev.mikan.backends.kubernetes.ClusterRig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Output;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a pod with a filtered network is like. */
class FilteredPodTest extends ClusterFixture {
    private static final String IN_FILES = "cd " + NetworkFiles.GUEST_DIRECTORY + "; ";
    private static final String HELPERS = "grep -l '^helper-' /proc/[0-9]*/comm 2>/dev/null | cut -d / -f 3; :";

    /** One pod takes all of these steps, since each new one is slow to start. */
    @Test
    void aPodGetsTheNetworksFilesAndKeepsThemCurrent() throws IOException {
        enforcePolicies();
        settings("'network': 'filtered'", "");
        Sandboxes first = open();
        Sandbox sandbox = first.conversation("a");
        assertThat(output(sandbox, "cat /etc/resolv.conf /proc/sys/net/ipv4/ip_unprivileged_port_start"))
                .isEqualTo("nameserver 127.0.0.1\n0");
        assertThat(output(sandbox, IN_FILES + "ls").lines().filter(name -> name.matches("helper.*|probe")))
                .containsExactly(NetworkFiles.helper(output(sandbox, "uname -m")));
        assertThat(podNames()).hasSize(1);
        assertThat(policyNames()).singleElement().asString().startsWith("mikan-filtered-");
        newRootsArriveWithTheNextCommand(sandbox, "'network': 'filtered'");

        String inodes = output(sandbox, IN_FILES + "ls -i");
        first.close();
        Sandbox later = open().conversation("a");
        assertThat(output(later, IN_FILES + "ls -i"))
                .as("nothing was copied again")
                .isEqualTo(inodes);

        output(later, IN_FILES + "h=$(ls helper-*); rm -f wgetrc $h; echo damaged >$h; kill -9 $(" + HELPERS + ")");
        eventually(() -> output(later, HELPERS).matches("\\d+"));
        output(later, IN_FILES + "test -s wgetrc");
        aHelperEndsWithItsStreamThoughNothingReadsIt(later);
    }

    private void aHelperEndsWithItsStreamThoughNothingReadsIt(Sandbox sandbox) throws IOException {
        String own = output(sandbox, HELPERS);
        String pod = Pods.name(pods(sandbox).getFirst());
        var release = new CompletableFuture<Void>();
        try (Cluster cluster =
                Cluster.connect(ClusterConfig.find(rig.environment(), directory), Optional.of(namespace))) {
            ShellConnector.Channel stalled = new PodRelay(cluster, () -> pod, state)
                    .open(new ShellConnector.Receiver() {
                        @Override
                        public void onBytes(Output stream, byte[] bytes, int offset, int length) {
                            release.join();
                        }

                        @Override
                        public void onClosed(String reason) {}
                    });
            eventually(() -> output(sandbox, HELPERS).lines().count() == 2);
            stalled.close();
            eventually(() -> output(sandbox, HELPERS).equals(own));
        } finally {
            release.complete(null);
        }
    }

    @Test
    void anOrdinaryUserHasTheSystemsBundleInANamespaceWithStrictRules() throws IOException {
        enforcePolicies();
        rig.create(namespace, policy("nothing", "{}", "policyTypes: [Ingress, Egress]"));
        rig.create(
                namespace,
                "{apiVersion: v1, kind: LimitRange, metadata: {name: least}, spec: {limits: [{type: Container, min: {memory: 32Mi}}]}}");
        String settings = "'network': 'filtered', 'memory': '128m', 'image': {'user': '4321:4321'}";
        settings(settings, "");
        Sandbox sandbox = open().conversation("a");
        assertThat(output(sandbox, "id -u")).isEqualTo("4321");
        assertThat(output(sandbox, HELPERS)).matches("\\d+");
        newRootsArriveWithTheNextCommand(sandbox, settings);
    }

    private void newRootsArriveWithTheNextCommand(Sandbox sandbox, String settings) throws IOException {
        String read = "cmp \"$SSL_CERT_FILE\" " + NetworkFiles.SYSTEM_BUNDLE + " && cat \"$SSL_CERT_FILE\"";
        String root = Files.readString(rig.directory.resolve("ca.crt")).strip();
        assertThat(output(sandbox, read)).contains("BEGIN CERTIFICATE").doesNotContain(root);
        settings(settings + ", 'egress': {'caFile': '" + rig.directory + "/ca.crt'}", "");
        assertThat(output(sandbox, read)).contains(root);
    }
}
