package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPeer;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPort;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicySpec;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Stands in for a network plugin that enforces NetworkPolicy, which the rig lacks. It follows the pods and policies of one
 * namespace, and turns them into firewall rules in the rig's own network namespace.
 *
 * <p>It knows label selectors, peers by pod selector, and numbered TCP ports. Like some real plugins, it applies a policy
 * only a moment after a pod has started, and leaves traffic between a pod and its node alone.
 */
final class PolicyStandIn implements AutoCloseable {
    /** The directions in which policies are enforced. A test may change this, and the other two, at any time. */
    volatile List<String> directions = List.of("Ingress", "Egress");

    /** The policies that are enforced. */
    volatile Predicate<NetworkPolicy> honours = policy -> true;

    /** What becomes of a packet that no policy allows. */
    volatile String verdict = "DROP";

    private final String namespace;
    private final SharedIndexInformer<Pod> pods;
    private final SharedIndexInformer<NetworkPolicy> policies;
    private final ScheduledExecutorService updates = Executors.newSingleThreadScheduledExecutor();
    private String applied = "";

    private record Allowance(List<NetworkPolicyPeer> peers, List<NetworkPolicyPort> ports) {}

    PolicyStandIn(ClusterRig rig, String namespace) {
        this.namespace = namespace;
        pods = rig.admin.pods().inNamespace(namespace).inform();
        policies = rig.admin
                .network()
                .v1()
                .networkPolicies()
                .inNamespace(namespace)
                .inform();
        restore(forBoth(":%1$s - [0:0]\n-A FORWARD -j %1$s\n"));
        var unused = updates.scheduleWithFixedDelay(this::update, 0, 50, TimeUnit.MILLISECONDS);
    }

    private void update() {
        var rules = new StringBuilder(
                forBoth(":%1$s - [0:0]\n-A %1$s -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN\n"));
        List<Pod> running = pods.getStore().list().stream()
                .filter(pod -> pod.getStatus().getPodIP() != null && !Pods.finished(pod))
                .sorted(Comparator.comparing(Pods::name))
                .toList();
        for (String direction : directions) {
            running.forEach(pod -> rules(pod, direction, running)
                    .forEach(rule -> rules.append("-A %s %s\n".formatted(chain(direction), rule))));
        }
        if (!applied.contentEquals(rules)) {
            restore(rules.toString());
            applied = rules.toString();
        }
    }

    private List<String> rules(Pod pod, String direction, List<Pod> running) {
        List<NetworkPolicySpec> isolating = policies.getStore().list().stream()
                .filter(honours)
                .map(NetworkPolicy::getSpec)
                .filter(policy -> policy.getPolicyTypes().contains(direction) && selects(policy.getPodSelector(), pod))
                .toList();
        if (isolating.isEmpty()) {
            return List.of();
        }
        boolean out = direction.equals("Egress");
        String own = (out ? "-s " : "-d ") + pod.getStatus().getPodIP();
        var rules = new ArrayList<String>();
        for (NetworkPolicySpec policy : isolating) {
            Stream<Allowance> allowances = out
                    ? policy.getEgress().stream().map(rule -> new Allowance(rule.getTo(), rule.getPorts()))
                    : policy.getIngress().stream().map(rule -> new Allowance(rule.getFrom(), rule.getPorts()));
            allowances.forEach(allowance -> peers(allowance, out ? " -d " : " -s ", running)
                    .forEach(peer -> ports(allowance).forEach(port -> rules.add(own + peer + port + " -j RETURN"))));
        }
        rules.add(own + " -j " + verdict);
        return rules;
    }

    private static Stream<String> peers(Allowance allowance, String option, List<Pod> running) {
        return allowance.peers().isEmpty()
                ? Stream.of("")
                : running.stream()
                        .filter(pod -> allowance.peers().stream()
                                .anyMatch(peer -> peer.getPodSelector() != null && selects(peer.getPodSelector(), pod)))
                        .map(pod -> option + pod.getStatus().getPodIP());
    }

    private static Stream<String> ports(Allowance allowance) {
        return allowance.ports().isEmpty()
                ? Stream.of("")
                : allowance.ports().stream()
                        .map(port -> " -p tcp --dport " + port.getPort().getIntVal());
    }

    private static boolean selects(LabelSelector selector, Pod pod) {
        return NetworkPolicies.selects(selector, pod.getMetadata().getLabels());
    }

    private String chain(String direction) {
        return namespace + "-" + direction;
    }

    private String forBoth(String lines) {
        return lines.formatted(chain("Ingress")) + lines.formatted(chain("Egress"));
    }

    /** Makes all the changes at once. Declaring a chain empties it. */
    private static synchronized void restore(String rules) {
        Program.run(
                        Rigs.in("k8s", "iptables-restore", "--noflush"),
                        Map.of(),
                        ("*filter\n" + rules + "COMMIT\n").getBytes(UTF_8))
                .orThrow();
    }

    @Override
    public void close() {
        updates.close();
        pods.close();
        policies.close();
        restore(forBoth("-D FORWARD -j %1$s\n-F %1$s\n-X %1$s\n"));
    }
}
