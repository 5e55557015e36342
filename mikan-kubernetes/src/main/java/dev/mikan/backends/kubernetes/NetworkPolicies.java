package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.spi.Network;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorBuilder;
import io.fabric8.kubernetes.api.model.LabelSelectorRequirement;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyEgressRuleBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyIngressRule;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicySpec;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The policies that deny all ingress to sandboxes, and all egress from those whose network is none or filtered. None of
 * them has a rule. Policies only add up, so any other that selects a sandbox and has a rule opens it again.
 */
final class NetworkPolicies {
    private static final String INGRESS = "Ingress";
    private static final String EGRESS = "Egress";

    /** A way through a filtered pod's wall. The cause follows "because". */
    record Gap(String cause, String fix) {}

    private NetworkPolicies() {}

    /** Makes the policies that a pod with this network needs, where they are missing. */
    static void ensure(Cluster cluster, ObjectNames names, Network network) {
        if (network == Network.FILTERED) {
            ensure(cluster, wall(names));
            return;
        }
        String instance = names.instance().get();
        ensure(
                cluster,
                denial(names, "mikan-no-ingress-" + instance, pods(Map.of(ObjectNames.INSTANCE, instance)), INGRESS));
        if (network == Network.NONE) {
            LabelSelector pods = pods(Map.of(ObjectNames.INSTANCE, instance, ObjectNames.NETWORK, "none"));
            ensure(cluster, denial(names, "mikan-no-egress-" + instance, pods, EGRESS));
        }
    }

    /** Denies all traffic to and from the filtered pods of a state directory. */
    static NetworkPolicy wall(ObjectNames names) {
        String instance = names.instance().get();
        LabelSelector pods = pods(Map.of(ObjectNames.INSTANCE, instance, ObjectNames.NETWORK, "filtered"));
        return denial(names, "mikan-filtered-" + instance, pods, INGRESS, EGRESS);
    }

    /** Lets everything in to a probe's target, even in a namespace that denies ingress by default. */
    static NetworkPolicy openTarget(ObjectNames names, String probe) {
        NetworkPolicy policy = denial(names, probe, pods(Map.of(ObjectNames.PROBE, probe)), INGRESS);
        policy.getMetadata().getLabels().put(ObjectNames.PROBE, probe);
        policy.getSpec().setIngress(List.of(new NetworkPolicyIngressRule()));
        return policy;
    }

    /** Lets one pod reach one port of a probe's target. */
    static NetworkPolicy pass(ObjectNames names, String probe, Pod from, int port) {
        NetworkPolicy policy = denial(names, probe + "-pass", ObjectNames.selector(from), EGRESS);
        policy.getMetadata().getLabels().put(ObjectNames.PROBE, probe);
        policy.getSpec()
                .setEgress(List.of(new NetworkPolicyEgressRuleBuilder()
                        .addNewTo()
                        .withPodSelector(pods(Map.of(ObjectNames.PROBE, probe)))
                        .endTo()
                        .addNewPort()
                        .withPort(new IntOrString(port))
                        .endPort()
                        .build()));
        return policy;
    }

    /** Reads the namespace's policies, and says how they leave a filtered pod open. A probe's pass does not count. */
    static Optional<Gap> gap(Cluster cluster, ObjectNames names, Pod pod) {
        List<NetworkPolicy> selecting = cluster
                .call(
                        "list network policies",
                        () -> cluster.client().network().v1().networkPolicies().list())
                .getItems()
                .stream()
                .filter(policy -> selects(
                        policy.getSpec().getPodSelector(), pod.getMetadata().getLabels()))
                .filter(policy ->
                        !(names.owns(policy) && policy.getMetadata().getLabels().containsKey(ObjectNames.PROBE)))
                .toList();
        for (NetworkPolicy policy : selecting) {
            NetworkPolicySpec spec = policy.getSpec();
            boolean egress =
                    spec.getPolicyTypes().contains(EGRESS) && !spec.getEgress().isEmpty();
            if (egress
                    || (spec.getPolicyTypes().contains(INGRESS)
                            && !spec.getIngress().isEmpty())) {
                return Optional.of(new Gap(
                        "the network policy " + policy.getMetadata().getName() + " allows traffic "
                                + (egress ? "out of" : "into") + " the sandbox",
                        "Have its podSelector leave out pods with the label " + ObjectNames.NETWORK + "=filtered."));
            }
        }
        NetworkPolicy wall = wall(names);
        return selecting.stream().map(NetworkPolicy::getSpec).anyMatch(wall.getSpec()::equals)
                ? Optional.empty()
                : Optional.of(new Gap(
                        "the network policy " + wall.getMetadata().getName() + " no longer covered the sandbox",
                        "Check what deletes that policy or changes the pod's labels."));
    }

    /** In doubt it says yes, which can only lead to a refusal. */
    static boolean selects(@Nullable LabelSelector selector, Map<String, String> labels) {
        return selector == null
                || (labels.entrySet().containsAll(selector.getMatchLabels().entrySet())
                        && selector.getMatchExpressions().stream()
                                .allMatch(expression -> matches(expression, labels.get(expression.getKey()))));
    }

    private static boolean matches(LabelSelectorRequirement expression, @Nullable String value) {
        boolean listed = value != null && expression.getValues().contains(value);
        return switch (expression.getOperator()) {
            case "In" -> listed;
            case "NotIn" -> !listed;
            case "Exists" -> value != null;
            case "DoesNotExist" -> value == null;
            default -> true;
        };
    }

    private static LabelSelector pods(Map<String, String> labels) {
        return new LabelSelectorBuilder().withMatchLabels(labels).build();
    }

    private static NetworkPolicy denial(ObjectNames names, String name, LabelSelector pods, String... directions) {
        return new NetworkPolicyBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels(names.labels())
                .endMetadata()
                .withNewSpec()
                .withPodSelector(pods)
                .withPolicyTypes(directions)
                .endSpec()
                .build();
    }

    private static void ensure(Cluster cluster, NetworkPolicy wanted) {
        String name = wanted.getMetadata().getName();
        Resource<NetworkPolicy> policy = cluster.client().resource(wanted);
        NetworkPolicy found = cluster.call("create the network policy " + name, () -> {
            NetworkPolicy existing = policy.get();
            try {
                return existing != null ? existing : policy.create();
            } catch (KubernetesClientException e) {
                if (e.getCode() != 409) {
                    throw e;
                }
                // Another conversation has just created it.
                return wanted;
            }
        });
        if (!found.getSpec().equals(wanted.getSpec())) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The network policy " + name
                            + " was changed, and may no longer isolate sandboxes. Delete it, and put your"
                            + " own rules in a policy of another name.");
        }
    }
}
