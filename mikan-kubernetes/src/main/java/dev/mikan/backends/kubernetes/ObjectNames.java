package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorBuilder;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** The names and labels of what one state directory has in a cluster. */
record ObjectNames(Supplier<String> instance) {
    static final String INSTANCE = "mikan.instance";
    static final String KEY = "mikan.key";
    static final String NETWORK = "mikan.network";

    /** On a trial pod that is probed, with its name. */
    static final String TRIAL = "mikan.trial";

    /** On the pod and the policies of one {@link NetworkPolicyProbe}, with its name. */
    static final String PROBE = "mikan.probe";

    /** On a pod of {@link ClaimFiles}, with the conversation's key. */
    static final String FILES_OF = "mikan.files-of";

    /** The name of a conversation's pod, which is also the name of its volume claim. */
    String sandbox(String key) {
        return "mikan-sandbox-" + key + "-" + instance.get();
    }

    Map<String, String> labels() {
        return Map.of("app.kubernetes.io/managed-by", "mikan", INSTANCE, instance.get());
    }

    /** Whether it has this state directory's label. mikan never changes an object because of its name alone. */
    boolean owns(HasMetadata object) {
        return instance.get().equals(object.getMetadata().getLabels().get(INSTANCE));
    }

    static String key(HasMetadata object) {
        return object.getMetadata().getLabels().getOrDefault(KEY, "");
    }

    /** Selects this pod of a sandbox or a trial, and no other. */
    static LabelSelector selector(HasMetadata pod) {
        var labels = new TreeMap<>(pod.getMetadata().getLabels());
        labels.keySet().retainAll(List.of(INSTANCE, KEY, TRIAL));
        return new LabelSelectorBuilder().withMatchLabels(labels).build();
    }

    /** Returns the object, or throws if it lacks this state directory's label. */
    <T extends HasMetadata> T requireOwned(T object) {
        if (!owns(object)) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The " + object.getKind() + " " + object.getMetadata().getName() + " lacks the label " + INSTANCE
                            + "=" + instance.get() + ", so mikan leaves it alone. Delete it, or give it the label.");
        }
        return object;
    }
}
