package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The volume claims, one for each conversation, that hold its directory and home. */
final class VolumeClaims {
    /** Marks a claim whose sandbox was removed, and whose files stay. */
    private static final String REMOVED = "mikan.removed";

    private static final Duration DELETION_TIMEOUT = Duration.ofMinutes(1);

    private final Cluster cluster;
    private final ObjectNames names;

    VolumeClaims(Cluster cluster, ObjectNames names) {
        this.cluster = cluster;
        this.names = names;
    }

    /** Whether the conversation has a claim that is not marked as removed, and so a sandbox, running or stopped. */
    boolean inUse(String key) {
        return read(key).filter(names::owns).filter(VolumeClaims::inUse).isPresent();
    }

    /** The keys of the claims that are not marked as removed. */
    List<String> inUse() {
        return cluster
                .call(
                        "list volume claims",
                        () -> cluster.client()
                                .persistentVolumeClaims()
                                .withLabels(names.labels())
                                .list())
                .getItems()
                .stream()
                .filter(VolumeClaims::inUse)
                .map(ObjectNames::key)
                .toList();
    }

    private static boolean inUse(PersistentVolumeClaim claim) {
        return !Pods.deleting(claim)
                && !"true".equals(claim.getMetadata().getLabels().get(REMOVED));
    }

    /** The conversation's claim, which is made if there is none. */
    PersistentVolumeClaim ensure(String key, KubernetesOptions settings) {
        Optional<PersistentVolumeClaim> found = read(key).map(names::requireOwned);
        if (found.isPresent() && !Pods.deleting(found.get())) {
            return inUse(found.get()) ? found.get() : mark(key, false);
        }
        found.ifPresent(going -> awaitGone(key));
        PersistentVolumeClaim claim = new PersistentVolumeClaimBuilder()
                .withNewMetadata()
                .withName(names.sandbox(key))
                .addToLabels(names.labels())
                .addToLabels(ObjectNames.KEY, key)
                .endMetadata()
                .withNewSpec()
                .withAccessModes("ReadWriteOnce")
                .withStorageClassName(settings.storageClass().orElse(null))
                .withNewResources()
                .addToRequests("storage", new Quantity(settings.storageSize()))
                .endResources()
                .endSpec()
                .build();
        return cluster.call(
                "create the volume claim " + names.sandbox(key),
                () -> cluster.client().resource(claim).create());
    }

    /** Whether the claim exists and has no volume yet, and so holds no files. */
    boolean unbound(String key) {
        return read(key)
                .filter(names::owns)
                .map(claim -> claim.getSpec().getVolumeName() == null)
                .orElse(false);
    }

    void markRemoved(String key) {
        if (inUse(key)) {
            mark(key, true);
        }
    }

    private PersistentVolumeClaim mark(String key, boolean removed) {
        String patch = "{\"metadata\": {\"labels\": {\"" + REMOVED + "\": \"" + removed + "\"}}}";
        return cluster.call(
                "label the volume claim " + names.sandbox(key),
                () -> resource(key).patch(PatchContext.of(PatchType.JSON_MERGE), patch));
    }

    /** Deletes the claim and its files. The cluster finishes that once no pod uses it. */
    void delete(String key) {
        if (read(key).filter(names::owns).isPresent()) {
            cluster.call(
                    "delete the volume claim " + names.sandbox(key),
                    () -> resource(key).delete());
        }
    }

    private void awaitGone(String key) {
        if (!Cluster.await(DELETION_TIMEOUT, () -> read(key).isEmpty())) {
            throw new MikanException(
                    Kind.BUSY, "The volume claim " + names.sandbox(key) + " is still being deleted. Try again later.");
        }
    }

    private Optional<PersistentVolumeClaim> read(String key) {
        return cluster.call(
                "read the volume claim " + names.sandbox(key),
                () -> Optional.ofNullable(resource(key).get()));
    }

    private Resource<PersistentVolumeClaim> resource(String key) {
        return cluster.client().persistentVolumeClaims().withName(names.sandbox(key));
    }
}
