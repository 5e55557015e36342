package dev.mikan.backends.kubernetes;

import dev.mikan.Sandbox;
import dev.mikan.gateway.contract.FilteredNetworkContract;
import dev.mikan.spi.NetworkFiles;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import tools.jackson.databind.node.ObjectNode;

/** The filtered network's suite, in a namespace where {@link PolicyStandIn} enforces the policies. */
class KubernetesNetworkTest extends FilteredNetworkContract {
    private ClusterRig rig;
    private String namespace;
    private PolicyStandIn standIn;
    private String neighbour;

    @Override
    protected String mode() {
        rig = ClusterRig.get();
        return ClusterRig.MODE;
    }

    @Override
    protected Map<String, String> environment() {
        return rig.environment();
    }

    @Override
    protected void prepare() throws IOException {
        namespace = rig.namespace(role -> role);
        standIn = new PolicyStandIn(rig, namespace);
        // The probe is then quicker. FilteredPodTest has packets dropped.
        standIn.verdict = "REJECT";
        neighbour = HexFormat.of()
                .formatHex(InetAddress.getByName(rig.webServer(namespace)).getAddress());
    }

    @Override
    protected void configure(ObjectNode settings) {
        settings.putObject("kubernetes").put("namespace", namespace);
    }

    /** A pod has an interface, so this tries a pod that any other can reach. */
    @Override
    protected String hasNoNetworkScript() {
        String helper = NetworkFiles.GUEST_DIRECTORY + "/" + NetworkFiles.helper("$(uname -m)");
        return "[ \"$(" + helper + " probe-connect " + neighbour + " 80)\" = closed ]";
    }

    @Override
    protected String inspect(Path stateDirectory, Sandbox sandbox) {
        return rig.pods(namespace, stateDirectory, sandbox).getFirst().toString();
    }

    @Override
    protected void cleanUp() {
        standIn.close();
        rig.admin.namespaces().withName(namespace).delete();
    }
}
