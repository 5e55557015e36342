package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.eventually;
import static dev.mikan.backends.docker.Checks.output;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Reaches the real engine through socat on loopback, with certificates from openssl. */
class TcpEngineTest extends OnEngine {
    private Process socat;

    @BeforeEach
    void needTheRigsTools() {
        Rigs.require("docker");
    }

    @AfterEach
    void stopListening() {
        if (socat != null) {
            socat.descendants().forEach(ProcessHandle::destroyForcibly);
            socat.destroyForcibly();
        }
    }

    @Alongside
    void commandsRunOverTcp() throws IOException {
        listen("TCP4-LISTEN:0");
        assertFullDuplex(here.sandbox());
    }

    @Alongside
    void commandsRunOverTlsWithEachFormOfKey() throws IOException {
        Path client = listenWithTls("IP:127.0.0.1");
        assertFullDuplex(here.sandbox());

        for (String[] form : new String[][] {
            {"openssl genrsa -traditional 2048", "BEGIN RSA PRIVATE KEY"},
            {"openssl ecparam -genkey -name secp384r1", "BEGIN EC PRIVATE KEY"},
            {"openssl genpkey -algorithm RSA", "BEGIN PRIVATE KEY"}
        }) {
            shell(form[0] + " > client/key.pem; sign client/key.pem DNS:client > client/cert.pem");
            assertThat(client.resolve("key.pem")).content().contains(form[1]);
            assertThat(output(here.sandbox(), "echo ok")).isEqualTo("ok");
        }

        Files.delete(client.resolve("key.pem"));
        assertRefused(Kind.UNAVAILABLE, here::open, "key.pem is missing");
        Files.delete(client.resolve("cert.pem"));
        assertRefused(Kind.UNAVAILABLE, here::open, "No container engine answered");
    }

    @Alongside
    void anEngineWithAnotherNameOrAnotherAuthorityIsRefused() throws IOException {
        listenWithTls("DNS:elsewhere.invalid");
        assertRefused(Kind.UNAVAILABLE, here::open, "TLS failed", "127.0.0.1");

        stopListening();
        listenWithTls("IP:127.0.0.1");
        shell("key > other.key; openssl req -x509 -key other.key -subj /CN=other -out client/ca.pem");
        assertRefused(Kind.UNAVAILABLE, here::open, "TLS failed");
    }

    /** More than any buffer holds, so the input must be written while the output is read. */
    private static void assertFullDuplex(Sandbox sandbox) {
        byte[] bytes = new byte[8 << 20];
        new Random(1).nextBytes(bytes);
        assertThat(Arrays.mismatch(
                        sandbox.run(Command.of("cat").withStdin(bytes)).stdoutBytes(), bytes))
                .isEqualTo(-1);
    }

    private Path listenWithTls(String serverName) throws IOException {
        shell(
                "mkdir -p client; key > ca.key; openssl req -x509 -key ca.key -subj /CN=authority -out ca.pem; cp ca.pem client;"
                        + " key > server.key; sign server.key " + serverName + " > server.pem;"
                        + " key > client/key.pem; sign client/key.pem DNS:client > client/cert.pem");
        listen("OPENSSL-LISTEN:0,pf=ip4,cert=server.pem,key=server.key,cafile=ca.pem");
        Path client = here.root.resolve("client");
        here.environment.putAll(Map.of("DOCKER_TLS_VERIFY", "1", "DOCKER_CERT_PATH", client.toString()));
        return client;
    }

    private void shell(String script) {
        String functions = """
                key() { openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256; }
                sign() {
                    openssl req -new -key $1 -subj /CN=test -addext subjectAltName=$2 |
                        openssl x509 -req -CA ca.pem -CAkey ca.key -copy_extensions copy
                }
                """;
        Program.run(List.of("sh", "-ec", functions + "cd \"$0\"; " + script, here.root.toString()), Map.of())
                .orThrow();
    }

    private void listen(String address) throws IOException {
        Path log = Files.createTempFile(here.root, "socat", ".log");
        socat = new ProcessBuilder(
                        "socat",
                        "-d",
                        "-d",
                        address + ",bind=127.0.0.1,fork,nodelay",
                        "UNIX-CONNECT:" + URI.create(here.rig.host()).getPath())
                .directory(here.root.toFile())
                .redirectError(log.toFile())
                .start();
        Pattern listening = Pattern.compile("listening on .* (127\\.0\\.0\\.1:\\d+)\n");
        eventually(() -> listening.matcher(Files.readString(log)).find());
        here.environment.put(
                "DOCKER_HOST",
                "tcp://"
                        + listening
                                .matcher(Files.readString(log))
                                .results()
                                .findFirst()
                                .orElseThrow()
                                .group(1));
    }
}
