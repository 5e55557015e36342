package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;

/**
 * Runs {@code https-server.py}, with a certificate from a new authority. It is on OpenSSL, because the JDK's slower TLS
 * would pad the direct figures.
 */
final class HttpsServer implements AutoCloseable {
    /** Its requests need {@link #OPEN_TOKEN}. */
    static final String OPEN_HOST = "open.bench.test";

    /** Its requests need {@link #secret}. */
    static final String SECRET_HOST = "secret.bench.test";

    static final String OPEN_TOKEN = "not-a-secret";

    private static final String MAKE_CERTIFICATES = """
            set -e
            cd "$1"
            new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'
            {
                $new -keyout ca.key -out ca.pem -subj /CN=bench-ca &&
                    $new -keyout server.key -out server.pem -subj /CN=bench -CA ca.pem -CAkey ca.key \\
                        -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$2,DNS:$3"
            } 2>openssl.log || { cat openssl.log >&2; exit 1; }
            """;

    private final String secret = Hex.random(20);
    private final Path directory;
    private final Process process;
    private final int port;

    HttpsServer(Path directory) throws IOException, InterruptedException {
        this.directory = Files.createDirectories(directory);
        Tools.run("sh", "-c", MAKE_CERTIFICATES, "sh", directory.toString(), OPEN_HOST, SECRET_HOST);
        try (InputStream source = requireNonNull(HttpsServer.class.getResourceAsStream("https-server.py"))) {
            Files.copy(source, directory.resolve("https-server.py"));
        }
        process = new ProcessBuilder("/usr/bin/python3", "https-server.py", "server.pem", "server.key")
                .directory(directory.toFile())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        var credentials = Map.of(OPEN_HOST, "Bearer " + OPEN_TOKEN, SECRET_HOST, "Bearer " + secret);
        process.getOutputStream().write((JsonMapper.shared().writeValueAsString(credentials) + "\n").getBytes(UTF_8));
        process.getOutputStream().flush();
        port = Integer.parseInt(
                requireNonNull(process.inputReader(UTF_8).readLine(), "The HTTPS server did not start"));
    }

    int port() {
        return port;
    }

    String secret() {
        return secret;
    }

    Path caFile() {
        return directory.resolve("ca.pem");
    }

    @Override
    public void close() {
        process.destroy();
    }
}
