package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpsConfigurator;
import dev.mikan.bench.Ledger.Breach;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** Two allowed HTTPS hosts on loopback, of which only the first may ever see a bound secret. Both echo the credential. */
final class SoakHosts {
    static final String SECRET_HOST = "secret.soak.test";
    static final String OTHER_HOST = "other.soak.test";

    /** Every bound value begins with this, and nothing else holds it. */
    static final String SECRET_START = "bound" + Hex.random(8);

    private static final String MAKE_CERTIFICATE = """
            cd "$1" && {
                new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
                $new -keyout ca.key -out ca.pem -subj /CN=soak-ca &&
                    $new -keyout key.pem -out server.pem -subj /CN=soak -CA ca.pem -CAkey ca.key \\
                        -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$2,DNS:$3" &&
                    openssl pkcs12 -export -in server.pem -inkey key.pem -passout pass:soak -out server.p12
            } 2>openssl.log
            """;

    private final Path directory;
    private final Map<String, String> addresses;

    /** By conversation, what the secret's host last got. */
    private final Map<String, String> received = new ConcurrentHashMap<>();

    SoakHosts(Path directory, Ledger ledger) throws IOException, InterruptedException, GeneralSecurityException {
        this.directory = Files.createDirectories(directory);
        Tools.run("sh", "-c", MAKE_CERTIFICATE, "sh", directory.toString(), SECRET_HOST, OTHER_HOST);
        char[] password = "soak".toCharArray();
        var keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(KeyStore.getInstance(directory.resolve("server.p12").toFile(), password), password);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(keys.getKeyManagers(), null, null);
        Map<String, String> last = received;
        this.addresses = Map.of(
                SECRET_HOST,
                serve(
                        tls,
                        exchange -> last.put(exchange.getRequestURI().getPath().substring(1), echo(exchange))),
                OTHER_HOST,
                serve(tls, exchange -> {
                    if (exchange.getRequestHeaders().values().toString().contains(SECRET_START)) {
                        ledger.breach(Breach.LEAKED, OTHER_HOST + " got one, at " + exchange.getRequestURI());
                    }
                    var unused = echo(exchange);
                }));
    }

    private static String serve(SSLContext tls, HttpHandler handler) throws IOException {
        var server = com.sun.net.httpserver.HttpsServer.create(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 64);
        server.setHttpsConfigurator(new HttpsConfigurator(tls));
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", exchange -> {
            try (exchange) {
                handler.handle(exchange);
            }
        });
        server.start();
        return "127.0.0.1:" + server.getAddress().getPort();
    }

    /** The reply is complete only when the exchange is closed. */
    private static String echo(HttpExchange exchange) throws IOException {
        String credential =
                Objects.requireNonNullElse(exchange.getRequestHeaders().getFirst("Authorization"), "");
        exchange.sendResponseHeaders(200, 0);
        exchange.getResponseBody().write((credential + "\n").getBytes(UTF_8));
        return credential;
    }

    /** The setting {@code sandbox.egress}. */
    Map<String, Object> egress() {
        return Map.of(
                "allow",
                List.of(SECRET_HOST, OTHER_HOST),
                "hosts",
                addresses,
                "caFile",
                directory.resolve("ca.pem").toString());
    }

    /** What the secret's host last got at the path {@code /ID}. It is forgotten. */
    String take(String id) {
        return Objects.requireNonNullElse(received.remove(id), "nothing");
    }
}
