package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.Command;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.internal.egress.TrustedRoots;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.security.GeneralSecurityException;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/**
 * One way for curl in a sandbox to reach the {@link HttpsServer}. Each trusts a single certificate, since loading a whole
 * bundle takes longer than a connection. The times are curl's own, in milliseconds, and each transfer is checked.
 */
final class Curl {
    private static final int SMALL_BYTES = 100;

    /** The curve is named because a system may prefer a slow one, such as P-384, which would pad the direct times. */
    private static final String OPTIONS = " -sS --http1.1 --curves X25519 --max-time 60 -o /dev/null";

    private static final String WRITE_OUT =
            "'%{response_code} %{num_connects} %{size_download} %{size_upload} %{time_total}\\n'";

    private final Sandbox sandbox;
    private final String command;
    private final String origin;

    private Curl(Sandbox sandbox, String program, String origin, String token, byte[] authority) {
        this.sandbox = sandbox;
        this.origin = origin;
        String caFile = "/tmp/" + origin + ".pem";
        sandbox.files().write(caFile, authority);
        command = program + OPTIONS + " --cacert " + caFile + " -w " + WRITE_OUT + " -H \"Authorization: Bearer "
                + token + "\"";
    }

    /** From a sandbox on the host's network. It looks up no name. */
    static Curl direct(Sandbox sandbox, HttpsServer server) throws IOException {
        String origin = HttpsServer.OPEN_HOST + ":" + server.port();
        String program = "curl --resolve " + origin + ":127.0.0.1";
        return new Curl(sandbox, program, origin, HttpsServer.OPEN_TOKEN, Files.readAllBytes(server.caFile()));
    }

    /** From a filtered sandbox, to a host whose TLS passes through. */
    static Curl filtered(Sandbox sandbox, String program, HttpsServer server) throws IOException {
        byte[] authority = Files.readAllBytes(server.caFile());
        return new Curl(sandbox, program, HttpsServer.OPEN_HOST, HttpsServer.OPEN_TOKEN, authority);
    }

    /** From a filtered sandbox, to the host of a secret that this binds. The server refuses the placeholder. */
    static Curl withSecret(Sandbox sandbox, String program, HttpsServer server) throws GeneralSecurityException {
        sandbox.vault().putEnv("TOKEN", server.secret(), List.of(HttpsServer.SECRET_HOST));
        Tools.check(!output(sandbox, "echo $TOKEN").contains(server.secret()), "The secret entered the sandbox");
        return new Curl(sandbox, program, HttpsServer.SECRET_HOST, "$TOKEN", gatewayAuthority(sandbox, server));
    }

    /** A small request from each of {@code count} processes. */
    List<Double> newProcesses(int count) {
        String loop = "for i in $(seq " + count + "); do " + command + url("/" + SMALL_BYTES) + " || exit; done";
        return times(lines(loop, count), 1, SMALL_BYTES, 0);
    }

    /** Small requests from one process, each on a new connection with a full handshake. */
    List<Double> newConnections(int count) {
        return times(afterFirst(" --no-sessionid -H 'Connection: close'", count), 1, SMALL_BYTES, 0);
    }

    /** Small requests on one connection. */
    List<Double> keptConnection(int count) {
        return times(afterFirst("", count), 0, SMALL_BYTES, 0);
    }

    List<Double> download(long bytes) {
        return times(lines(command + url("/" + bytes), 1), 1, bytes, 0);
    }

    List<Double> upload(long bytes) {
        String script = "truncate -s " + bytes + " /tmp/upload && " + command + " -H Expect: -T /tmp/upload";
        return times(lines(script + url("/" + bytes), 1), 1, 0, bytes);
    }

    private List<String> afterFirst(String options, int count) {
        String requests = url("/" + SMALL_BYTES + "?[0-" + count + "]");
        return lines(command + " --fail --fail-early" + options + requests, count + 1)
                .subList(1, count + 1);
    }

    private String url(String target) {
        return " 'https://" + origin + target + "'";
    }

    private List<String> lines(String script, int count) {
        List<String> lines = output(sandbox, script).lines().toList();
        Tools.check(lines.size() == count, script + " made " + lines.size() + " transfers, not " + count);
        return lines;
    }

    private List<Double> times(List<String> lines, int connections, long down, long up) {
        String wanted = "200 " + connections + " " + down + " " + up + " ";
        var times = new ArrayList<Double>();
        for (String line : lines) {
            Tools.check(
                    line.startsWith(wanted),
                    origin + ": status, connections, bytes down and up, and time were " + line + ", not " + wanted);
            times.add(Double.parseDouble(line.substring(wanted.length())) * 1e3);
        }
        return times;
    }

    private static String output(Sandbox sandbox, String script) {
        Result result = sandbox.run(Command.of(script).withTimeout(Duration.ofMinutes(2)));
        Tools.check(
                result.succeeded(), script + " gave " + result.outcome() + ": " + result.stderr() + result.notices());
        return result.stdout();
    }

    /** The one certificate that the gateway adds to a sandbox's bundle, as PEM. */
    private static byte[] gatewayAuthority(Sandbox sandbox, HttpsServer server) throws GeneralSecurityException {
        byte[] bundle = sandbox.files().read("/run/mikan/network/ca-bundle.pem");
        var added = new ArrayList<Certificate>(
                CertificateFactory.getInstance("X.509").generateCertificates(new ByteArrayInputStream(bundle)));
        added.removeAll(TrustedRoots.load(Optional.of(server.caFile())));
        Tools.check(added.size() == 1, "The bundle has " + added.size() + " certificates of the gateway");
        String encoded = Base64.getMimeEncoder().encodeToString(added.getFirst().getEncoded());
        return ("-----BEGIN CERTIFICATE-----\n" + encoded + "\n-----END CERTIFICATE-----\n").getBytes(US_ASCII);
    }
}
