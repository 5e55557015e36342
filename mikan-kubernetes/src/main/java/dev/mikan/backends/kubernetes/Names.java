package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.function.Supplier;

/** The names and labels of what one state directory has in a cluster. */
record Names(Supplier<String> instance) {
    static final String INSTANCE = "mikan.instance";
    static final String KEY = "mikan.key";
    static final String NETWORK = "mikan.network";

    /** Of a conversation's pod, and of its claim. */
    String sandbox(String key) {
        return "mikan-sandbox-" + key + "-" + instance.get();
    }

    Map<String, String> labels() {
        return Map.of("app.kubernetes.io/managed-by", "mikan", INSTANCE, instance.get());
    }

    /** Whether mikan may touch it. A name alone proves nothing. */
    boolean owns(HasMetadata object) {
        return instance.get().equals(object.getMetadata().getLabels().get(INSTANCE));
    }

    static String key(HasMetadata object) {
        return object.getMetadata().getLabels().getOrDefault(KEY, "");
    }

    /** The object, if it is this state directory's. */
    <T extends HasMetadata> T claim(T object) {
        if (!owns(object)) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The " + object.getKind() + " " + object.getMetadata().getName() + " lacks the label " + INSTANCE
                            + "=" + instance.get() + ", so mikan leaves it alone. Delete it, or give it the label.");
        }
        return object;
    }
}
