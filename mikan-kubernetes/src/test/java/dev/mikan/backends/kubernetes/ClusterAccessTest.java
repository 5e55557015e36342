package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.TerminalOptions;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** The ways from mikan to a cluster that kubeconfigs describe. */
class ClusterAccessTest extends ClusterFixture {
    private String server() {
        return rig.admin.getMasterUrl().toString();
    }

    private Map<String, String> environment(String kubeconfig) throws IOException {
        return Map.of(
                "KUBECONFIG",
                Files.writeString(directory.resolve("kubeconfig"), kubeconfig).toString());
    }

    private Cluster connect(Map<String, String> environment) {
        return Cluster.connect(ClusterConfig.find(environment, directory), Optional.empty());
    }

    private Map<String, String> withUser(String field) throws IOException {
        return environment(rig.kubeconfig(server(), "none").replace("\"token\": \"none\"", field.replace('\'', '"')));
    }

    private Map<String, String> withCluster(String address, String name, String value) throws IOException {
        return environment(rig.kubeconfig(address, rig.token)
                .replace("\"server\"", "\"" + name + "\": \"" + value + "\", \"server\""));
    }

    @Test
    void aTokenFileIsReadForEachRequest() throws IOException {
        Map<String, String> environment = withUser("'tokenFile': 'token'");
        assertRefused(Kind.INVALID, () -> connect(environment), "tokenFile", directory + "/token");
        Files.writeString(directory.resolve("token"), rig.token + "\n");
        try (Cluster cluster = connect(environment)) {
            assertThat(cluster.pod("absent")).isEmpty();
            Files.writeString(directory.resolve("token"), "rotated");
            assertRefused(Kind.DENIED, () -> cluster.pod("absent"), "Unauthorized");
        }
    }

    @Test
    void aPluginMayWriteToStderrAndIsAskedAgainWhenItsTokenEnds() throws IOException {
        Files.writeString(directory.resolve("token"), rig.token);
        Path plugin = Files.writeString(directory.resolve("plugin"), """
                #!/bin/sh
                echo 'a newer release is out' >&2
                token=$(cat "$1") && [ "$KUBERNETES_EXEC_INFO" ] || exit 3
                printf '{"status": {"token": "%s", "expirationTimestamp": "2001-01-01T00:00:00Z"}}' "$token"
                """);
        Files.setPosixFilePermissions(plugin, PosixFilePermissions.fromString("rwx------"));
        Map<String, String> environment =
                withUser("'exec': {'apiVersion': 'client.authentication.k8s.io/v1', 'command': './plugin', 'args': ['"
                        + directory + "/token']}");
        try (Cluster cluster = connect(environment)) {
            assertThat(cluster.pod("absent")).isEmpty();
            Files.writeString(directory.resolve("token"), "rotated");
            assertRefused(Kind.DENIED, () -> cluster.pod("absent"), "Unauthorized");
        }
        Files.delete(directory.resolve("token"));
        assertRefused(Kind.DENIED, () -> connect(environment), "exec field", "./plugin", "status 3");
    }

    @Test
    void whatTheClientCannotDoIsRefusedByTheFieldsName() throws IOException {
        for (String proxy : List.of("socks5://127.0.0.1:1", "http://me:hunter2@127.0.0.1:1")) {
            Map<String, String> environment = withCluster(server(), "proxy-url", proxy);
            assertRefused(Kind.UNSUPPORTED, () -> connect(environment), "proxy-url must start with http://");
        }
        try (var relay = new Relay("127.0.0.2", false)) {
            Map<String, String> environment = withCluster("https://" + relay.address(), "tls-server-name", "node1");
            assertRefused(Kind.UNSUPPORTED, () -> connect(environment), "tls-server-name", "server field");
        }
    }

    @Test
    void behindAProxyThatCutsIdleStreamsASilentCommandAndAnIdleTerminalLast() throws IOException {
        try (var proxy = new Relay("127.0.0.1", true);
                Sandboxes sandboxes = builder()
                        .environment(withCluster(server(), "proxy-url", "http://" + proxy.address()))
                        .open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            var terminal = sandbox.terminals().open(TerminalOptions.shell());
            assertThat(output(sandbox, "sleep 13; echo done")).isEqualTo("done");
            assertThat(sandbox.terminals().get(terminal.id()).outcome()).isEmpty();
            assertThat(proxy.requests).isNotEmpty().allMatch(line -> line.startsWith("CONNECT 127.0.0.1:"));
        }
    }

    /** Leads to the rig's API, and cuts a connection whose client has sent nothing for 10 s. */
    private final class Relay implements AutoCloseable {
        final List<String> requests = new CopyOnWriteArrayList<>();
        private final ServerSocket listener;

        Relay(String host, boolean isHttpProxy) throws IOException {
            listener = new ServerSocket(0, 50, InetAddress.getByName(host));
            Thread.startVirtualThread(() -> {
                try {
                    while (true) {
                        Socket client = listener.accept();
                        Thread.startVirtualThread(() -> serve(client, isHttpProxy));
                    }
                } catch (IOException closed) {
                    // The test is over.
                }
            });
        }

        String address() {
            return listener.getInetAddress().getHostAddress() + ":" + listener.getLocalPort();
        }

        private void serve(Socket client, boolean isHttpProxy) {
            try (client;
                    var api = new Socket(
                            InetAddress.getLoopbackAddress(),
                            rig.admin.getMasterUrl().getPort())) {
                client.setSoTimeout(10_000);
                if (isHttpProxy) {
                    var head = new StringBuilder();
                    while (!head.toString().endsWith("\r\n\r\n")) {
                        head.append((char) new DataInputStream(client.getInputStream()).readUnsignedByte());
                    }
                    requests.add(head.toString());
                    client.getOutputStream().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
                }
                Thread.startVirtualThread(() -> copy(api, client));
                copy(client, api);
            } catch (IOException gone) {
                // mikan sees the connection end.
            }
        }

        private static void copy(Socket from, Socket to) {
            try (to) {
                from.getInputStream().transferTo(to.getOutputStream());
            } catch (IOException goneOrIdle) {
                // Closing is the answer to both.
            }
        }

        @Override
        public void close() throws IOException {
            listener.close();
        }
    }
}
