package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLDecoder;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;

/** Stands in for an OAuth provider. It checks the client, the redirect address and PKCE, and takes each code once. */
final class LoopbackProvider implements AutoCloseable {
    static final String CLIENT_ID = "the-client";
    static final String CLIENT_SECRET = "the client's/secret+1";
    static final String TOKENS =
            "{\"access_token\": \"access-1\", \"refresh_token\": \"refresh-1\", \"expires_in\": 3599}";

    private final HttpServer server;
    private final Map<String, Map<String, String>> requestsByCode = new ConcurrentHashMap<>();

    volatile int status = 200;
    volatile String reply = TOKENS;

    /** Runs before the answer to each request for tokens. */
    volatile Runnable beforeTokens = () -> {};

    /** The refresh tokens that were sent. Each works once, as GitHub's do. */
    final List<String> refreshes = new CopyOnWriteArrayList<>();

    private final AtomicInteger generation = new AtomicInteger(1);

    LoopbackProvider() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext(
                "/authorize",
                exchange -> answer(
                        exchange,
                        200,
                        "text/html",
                        "<a id='allow' href='" + consent(exchange.getRequestURI()) + "'>Allow</a>"));
        server.createContext("/token", this::token);
        server.setExecutor(Thread::startVirtualThread);
        server.start();
    }

    /** By name, so that a browser takes it for another site than mikan's 127.0.0.1. */
    URI authorizationUrl() {
        return URI.create("http://localhost:" + server.getAddress().getPort() + "/authorize");
    }

    URI tokenUrl() {
        return URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/token");
    }

    /** The variables that add this provider to mikan as {@code acme}. */
    Map<String, String> environment() {
        String services = """
                [{"id": "acme", "label": "Acme", "authorizationUrl": "%s", "tokenUrl": "%s", "scopes": ["read", "write"],
                  "clientIdEnvKey": "ACME_ID", "clientSecretEnvKey": "ACME_SECRET",
                  "accessTokenEnvKeys": ["ACME_TOKEN"], "refreshTokenEnvKey": "ACME_REFRESH"}]
                """.formatted(authorizationUrl(), tokenUrl());
        return Map.of("MIKAN_OAUTH_SERVICES_JSON", services, "ACME_ID", CLIENT_ID, "ACME_SECRET", CLIENT_SECRET);
    }

    /** The user agrees to this request. Returns where their browser goes next. */
    URI consent(URI request) {
        Map<String, String> query = decode(request.getRawQuery());
        String code = Hex.random(8);
        requestsByCode.put(code, query);
        return URI.create(query.get("redirect_uri") + "?code=" + code + "&state=" + query.get("state"));
    }

    static Map<String, String> decode(String form) {
        return Arrays.stream(form.split("&", -1))
                .map(pair -> pair.split("=", 2))
                .collect(Collectors.toMap(pair -> pair[0], pair -> URLDecoder.decode(pair[1], UTF_8)));
    }

    private void token(HttpExchange exchange) throws IOException {
        Map<String, String> form = decode(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
        beforeTokens.run();
        if (form.get("grant_type").equals("refresh_token")) {
            refresh(exchange, form);
            return;
        }
        Map<String, String> request = requestsByCode.remove(form.get("code"));
        boolean valid = request != null
                && form.get("grant_type").equals("authorization_code")
                && form.get("client_id").equals(CLIENT_ID)
                && form.get("client_secret").equals(CLIENT_SECRET)
                && form.get("redirect_uri").equals(request.get("redirect_uri"))
                && request.get("code_challenge_method").equals("S256")
                && form.get("code_verifier").matches("[\\w.~-]{43,128}")
                && request.get("code_challenge").matches("[\\w-]{43}")
                && HexFormat.of()
                        .formatHex(Base64.getUrlDecoder().decode(request.get("code_challenge")))
                        .equals(Hex.sha256(form.get("code_verifier")));
        answer(exchange, valid ? status : 400, "application/json", valid ? reply : "{\"error\": \"invalid_grant\"}");
    }

    private synchronized void refresh(HttpExchange exchange, Map<String, String> form) throws IOException {
        refreshes.add(form.get("refresh_token"));
        if (status != 200) {
            answer(exchange, status, "text/html", "<html>Down</html>");
        } else if (CLIENT_SECRET.equals(form.get("client_secret"))
                && form.get("refresh_token").equals("refresh-" + generation)) {
            answer(exchange, 200, "application/json", TOKENS.replace("-1", "-" + generation.incrementAndGet()));
        } else {
            answer(exchange, 200, "application/json", "{\"error\": \"bad_refresh_token\"}");
        }
    }

    /** The built-in providers and {@code acme}, all of which lead here. */
    List<OAuthService> services() {
        var environment = new HashMap<>(environment());
        for (String prefix : List.of("GITHUB_OAUTH", "GOOGLE_WORKSPACE_CLI", "MIKAN_GOOGLE_CLOUD_SDK")) {
            environment.put(prefix + "_CLIENT_ID", CLIENT_ID);
            environment.put(prefix + "_CLIENT_SECRET", CLIENT_SECRET);
        }
        return OAuthServices.from(environment).stream()
                .map(real -> new OAuthService(
                        real.id(),
                        real.label(),
                        authorizationUrl(),
                        tokenUrl(),
                        real.scopes(),
                        real.client(),
                        real.missing(),
                        real.storage()))
                .toList();
    }

    private static void answer(HttpExchange exchange, int status, String type, String body) throws IOException {
        try (exchange) {
            byte[] bytes = body.getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", type);
            exchange.sendResponseHeaders(status, bytes.length);
            exchange.getResponseBody().write(bytes);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
