package dev.mikan.backends.kubernetes;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.relay.HelperBinaries;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.NetworkFiles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodIP;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;

/**
 * Shows that the cluster really keeps one new pod from opening connections. A cluster may accept a NetworkPolicy and ignore
 * it, enforce it on some nodes only, or apply it late. So every filtered pod is probed itself, before it runs any command.
 *
 * <ol>
 *   <li>A target pod listens. A policy that is older than the target lets everything in, so whatever stops a connection
 *       to it is the egress wall of the pod under test.
 *   <li>A second policy, the pass, lets that pod through its wall to the target. It must connect. This is the control:
 *       it shows that the program, the route and the target work.
 *   <li>The pass is deleted. The same connection must now fail several times in a row, at each of the target's addresses.
 *   <li>The target must still be listening.
 * </ol>
 *
 * <p>Steps 2 and 3 are repeated for a while, since policies take time to apply. Closing deletes the target and both
 * policies. The pod under test owns them, so if mikan is killed they go when that pod does.
 */
final class NetworkPolicyProbe implements AutoCloseable {
    private static final GuestScript CONNECT = GuestScript.load(NetworkPolicyProbe.class, "probe-connect.sh");
    private static final String PROGRAM_NAME = "probe";
    private static final String PROGRAM = NetworkFiles.GUEST_DIRECTORY + "/" + PROGRAM_NAME;
    private static final int PORT = 18_181;

    /** How long the cluster may take to apply a policy. */
    private static final Duration APPLY_TIMEOUT = Duration.ofSeconds(15);

    private final Cluster cluster;
    private final ObjectNames names;
    private final Consumer<Event> events;
    private final String name = "mikan-probe-" + Hex.random(8);
    private final List<HasMetadata> created = new ArrayList<>();
    private final HasMetadata pass;
    private final Pod target;

    /** Starts the target. {@code tested} exists, and may still be starting, so that the two start side by side. */
    NetworkPolicyProbe(Cluster cluster, ObjectNames names, Pod tested, PodSettings settings, Consumer<Event> events) {
        this.cluster = cluster;
        this.names = names;
        this.events = events;
        try {
            create(NetworkPolicies.openTarget(names, name), tested);
            pass = create(NetworkPolicies.pass(names, name, tested, PORT), tested);
            target = createTarget(tested, settings);
        } catch (MikanException e) {
            close();
            throw e;
        }
    }

    private Pod createTarget(Pod tested, PodSettings settings) {
        var template = new PodTemplate(names);
        try {
            return create(template.probeTarget(name, tested, settings, true), tested);
        } catch (MikanException e) {
            if (e.kind() != Kind.DENIED) {
                throw e;
            }
            // A LimitRange may forbid small requests. It has accepted those of the pod under test.
            return create(template.probeTarget(name, tested, settings, false), tested);
        }
    }

    private <T extends HasMetadata> T create(T object, Pod owner) {
        object.getMetadata().setNamespace(cluster.namespace());
        object.addOwnerReference(owner);
        T made = cluster.call(
                "create the " + describe(object) + " to probe the network",
                () -> cluster.client().resource(object).create());
        created.add(made);
        return made;
    }

    /** Returns only if the wall holds. The pod under test runs by now. */
    void verify(PodScripts tested) {
        install(tested);
        List<String> addresses = addresses();
        try (var listener = new PodScripts(cluster, name)) {
            install(listener);
            for (String address : addresses) {
                listener.require("listen", PROGRAM + " probe-listen " + address + " " + PORT + " >/dev/null 2>&1 &");
            }
            if (!Cluster.await(APPLY_TIMEOUT, () -> always(tested, addresses, "open"))) {
                throw unproven("the pod could not reach mikan's probe pod even while a policy allowed that");
            }
            delete(pass);
            if (!Cluster.await(APPLY_TIMEOUT, () -> always(tested, addresses, "closed"))) {
                throw new MikanException(
                        Kind.UNSUPPORTED,
                        "The network cannot be filtered, because the cluster does not enforce NetworkPolicy: the pod "
                                + tested.pod() + " still reached another pod after " + APPLY_TIMEOUT.toSeconds()
                                + " s under a policy that denies all egress. Use a network plugin that enforces"
                                + " policies, such as Calico or Cilium.");
            }
            if (!always(listener, addresses, "open")) {
                throw unproven("mikan's probe pod stopped listening");
            }
        }
        tested.require("remove the probe", "rm -f " + PROGRAM);
    }

    /** Waits for the target to run, and gives its addresses in hexadecimal. */
    private List<String> addresses() {
        Pod running;
        try {
            running = PodStartup.await(cluster, target, List.of(), events);
        } catch (PodStartup.Unscheduled e) {
            // That class would have the caller keep the pod under test, which runs and has not been probed.
            throw new MikanException(e.kind(), "The network could not be probed. " + e.getMessage(), e);
        }
        List<String> addresses = Pods.status(running).stream()
                .flatMap(status -> status.getPodIPs().stream())
                .map(PodIP::getIp)
                .map(NetworkPolicyProbe::hex)
                .toList();
        if (addresses.isEmpty()) {
            throw unproven("mikan's probe pod has no address");
        }
        return addresses;
    }

    /** The API admits only literal addresses, so no resolver is asked. */
    private static String hex(String address) {
        try {
            return HexFormat.of().formatHex(InetAddress.getByName(address).getAddress());
        } catch (UnknownHostException e) {
            throw unproven("mikan's probe pod has the address " + Text.quoted(address));
        }
    }

    private static void install(PodScripts pod) {
        NetworkFileCopies.send(pod, PROGRAM_NAME, HelperBinaries.read(NetworkFileCopies.processor(pod)), true);
    }

    /** Whether several attempts to connect to each address all find it {@code open}, or all {@code closed}. */
    private static boolean always(PodScripts from, List<String> addresses, String expected) {
        return addresses.stream()
                .map(address -> CONNECT.with(PROGRAM, address, String.valueOf(PORT), expected))
                .allMatch(connect ->
                        from.require("probe the network", connect.script()).equals(expected));
    }

    private static MikanException unproven(String cause) {
        return new MikanException(
                Kind.UNSUPPORTED,
                "The network cannot be filtered, because mikan could not show that the cluster enforces NetworkPolicy: "
                        + cause + ". Check that pods of the namespace may reach each other on TCP port " + PORT
                        + ", and try again.");
    }

    private void delete(HasMetadata object) {
        cluster.call(
                "delete the " + describe(object),
                () -> cluster.client().resource(object).delete());
        created.remove(object);
    }

    private static String describe(HasMetadata object) {
        return (object instanceof Pod ? "pod " : "network policy ")
                + object.getMetadata().getName();
    }

    @Override
    public void close() {
        for (HasMetadata object : List.copyOf(created).reversed()) {
            try {
                delete(object);
            } catch (MikanException e) {
                events.accept(new Event.Warning(String.valueOf(e.getMessage())));
            }
        }
    }
}
