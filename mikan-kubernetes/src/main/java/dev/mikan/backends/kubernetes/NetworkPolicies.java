package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.spi.Network;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.Map;

/** The policies that deny all ingress to sandboxes, and all egress from those with no network. Neither has a rule. */
final class NetworkPolicies {
    private NetworkPolicies() {}

    /** Makes the policies that a pod with this network needs, where they are missing. */
    static void ensure(Cluster cluster, ObjectNames names, Network network) {
        String instance = names.instance().get();
        ensure(cluster, names, "mikan-no-ingress-" + instance, "Ingress", Map.of(ObjectNames.INSTANCE, instance));
        if (network == Network.NONE) {
            ensure(
                    cluster,
                    names,
                    "mikan-no-egress-" + instance,
                    "Egress",
                    Map.of(ObjectNames.INSTANCE, instance, ObjectNames.NETWORK, "none"));
        }
    }

    private static void ensure(
            Cluster cluster, ObjectNames names, String name, String direction, Map<String, String> pods) {
        NetworkPolicy wanted = new NetworkPolicyBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels(names.labels())
                .endMetadata()
                .withNewSpec()
                .withNewPodSelector()
                .withMatchLabels(pods)
                .endPodSelector()
                .withPolicyTypes(direction)
                .endSpec()
                .build();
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
