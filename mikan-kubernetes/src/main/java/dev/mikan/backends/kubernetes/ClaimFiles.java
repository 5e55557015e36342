package dev.mikan.backends.kubernetes;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.relay.HelperLauncher;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.ShellConnector;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Reaches a conversation's files from a pod of its own, which mounts the whole volume claim and has no network. */
record ClaimFiles(Cluster cluster, String pod) implements FileAccess {
    static final String MOUNT = "/own";

    /** @throws PodStartup.Unwritable if the pod's user cannot write the claim */
    static ClaimFiles open(Cluster cluster, Pod wanted, PersistentVolumeClaim claim, Consumer<Event> events) {
        var files = new ClaimFiles(cluster, Pods.name(wanted));
        try (var scripts = new PodScripts(cluster, files.pod)) {
            Pod created = cluster.call(
                    "create the pod " + files.pod,
                    () -> cluster.pods().resource(wanted).create());
            var unused = PodStartup.await(cluster, created, List.of(claim), events);
            if (scripts.ask("cd " + MOUNT + " && [ -w . ] && umask 000 && mkdir -p home directory")
                    .isEmpty()) {
                throw new PodStartup.Unwritable("the top of its volume belongs to another user");
            }
            return files;
        } catch (MikanException e) {
            files.close();
            throw e;
        }
    }

    /** Deletes the pods that a killed mikan left. */
    static void deleteAll(Cluster cluster, ObjectNames names, String key) {
        cluster
                .call(
                        "list pods",
                        () -> cluster.pods()
                                .withLabels(names.labels())
                                .withLabel(ObjectNames.FILES_OF, key)
                                .list())
                .getItems()
                .stream()
                .filter(left -> !Pods.deleting(left))
                .forEach(left -> new ClaimFiles(cluster, Pods.name(left)).delete());
    }

    @Override
    public Place directory() {
        return new Place(MOUNT, "directory");
    }

    @Override
    public Place home() {
        return new Place(MOUNT, "home");
    }

    @Override
    public ShellConnector.Channel openHelper(ShellConnector.Receiver receiver) throws IOException {
        return HelperLauncher.launch(
                shell -> new PodShells(cluster, () -> pod).exec(shell, "sh"),
                "mikan-trees",
                "A snapshot",
                "cd " + MOUNT + " && " + HelperLauncher.EXEC + "trees",
                receiver);
    }

    private void delete() {
        cluster.call("delete the pod " + pod, () -> cluster.pods().withName(pod).delete());
    }

    @Override
    public void close() {
        try {
            delete();
        } catch (MikanException e) {
            // The next access or a removal deletes it.
        }
    }
}
