package dev.mikan.gateway.http;

import dev.mikan.MikanException;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.util.Text;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Decides where each request of one connection goes, the same way in HTTP/1.1 and HTTP/2.
 *
 * <p>A server may pick its site by the URL, by {@code Host} or by {@code :authority}, so all must name one host and the
 * connection's port. Over TLS, that host is the one whose certificate was checked. The policy is read for each request.
 */
final class RequestGuard {
    private static final Pattern ABSOLUTE_URL = Pattern.compile("(?is)([a-z][a-z0-9+.-]*)://([^/?#]*)(.*)");
    private static final Pattern HOST_AND_PORT = Pattern.compile("(?s)(.*?)(?::([0-9]{0,5}))?");

    private final EgressControl control;
    private final @Nullable String tlsHost;
    private final int port;

    /**
     * A request that may go on.
     *
     * @param spelling the host as the guest wrote it
     * @param host canonical, unless it is no name
     * @param secrets those that may be put in
     */
    record Admitted(
            EgressPolicy policy,
            String spelling,
            String host,
            int port,
            String method,
            String path,
            List<BoundSecret> secrets) {}

    /** With no {@code tlsHost} it guards plain HTTP, and leaves the rules to {@link Outbound#connect}. */
    RequestGuard(EgressControl control, @Nullable String tlsHost, int port) {
        this.control = control;
        this.tlsHost = tlsHost == null ? null : canonical(tlsHost);
        this.port = port;
    }

    boolean isTls() {
        return tlsHost != null;
    }

    /**
     * Admits a request, or throws a {@link Rejection}.
     *
     * @param scheme that of HTTP/2, if any
     * @param authorities the values of {@code Host} and {@code :authority}
     */
    Admitted admit(String method, @Nullable String scheme, String target, List<String> authorities) {
        if (method.equalsIgnoreCase("CONNECT")) {
            throw new Rejection(
                    HttpResponseStatus.METHOD_NOT_ALLOWED,
                    "CONNECT is not carried. Connect to the host itself, with no proxy setting.");
        }
        if (target.chars().anyMatch(c -> c <= ' ' || c == 0x7f)) {
            throw Rejection.badRequest("The URL holds a space or a control character. Percent-encode it.");
        }
        if (authorities.isEmpty() || authorities.contains("")) {
            throw Rejection.refusal(Refusal.NO_NAME, "", "The request names no host. Send a Host header.");
        }
        var named = new ArrayList<>(authorities);
        String path = target;
        if (!target.startsWith("/") && !(target.equals("*") && method.equals("OPTIONS"))) {
            Matcher url = ABSOLUTE_URL.matcher(target);
            if (scheme != null || !url.matches()) {
                throw Rejection.badRequest("The request's target is not a path. Begin it with a slash.");
            }
            scheme = url.group(1);
            named.add(url.group(2));
            path = url.group(3);
        }
        String spelling = split(named.getFirst()).group(1);
        String host = tlsHost != null ? tlsHost : canonical(spelling);
        for (String authority : named) {
            requireSame(host, scheme, authority);
        }
        EgressPolicy policy = policy(spelling);
        if (isTls() && !policy.allows(host, port)) {
            throw Rejection.refusal(
                    policy.denies(host, port) ? Refusal.DENIED : Refusal.NOT_ALLOWED,
                    spelling,
                    host + " is no longer allowed. Ask an administrator to allow it.");
        }
        List<BoundSecret> secrets = isTls() ? policy.secretsFor(host, port) : List.of();
        return new Admitted(policy, spelling, host, port, method, withoutQuery(path), secrets);
    }

    void reportSent(Admitted request, List<String> secrets) {
        control.requested(request.host(), port, request.method(), request.path(), secrets);
    }

    CompletableFuture<Void> record(Rejection rejection) {
        return rejection.record(control, port);
    }

    private void requireSame(String host, @Nullable String scheme, String authority) {
        Matcher parts = split(authority);
        String namedPort = parts.group(2);
        String ownScheme = isTls() ? "https" : "http";
        if (!canonical(parts.group(1)).equals(host)
                || (namedPort != null && !namedPort.isEmpty() && Integer.parseInt(namedPort) != port)
                || (scheme != null && !scheme.equalsIgnoreCase(ownScheme))) {
            throw Rejection.refusal(
                    Refusal.MISDIRECTED,
                    parts.group(1),
                    "This connection is to " + Text.line(ownScheme + "://" + host + ":" + port)
                            + ", but the request names another site. Open a connection for each host.");
        }
    }

    private EgressPolicy policy(String host) {
        try {
            return control.policy();
        } catch (MikanException e) {
            // The cause names files of the host, which are not the guest's to know.
            throw Rejection.refusal(
                    Refusal.NO_POLICY,
                    host,
                    "The network's rules cannot be read, so nothing is allowed. Ask the operator to run mikan doctor.");
        }
    }

    private static Matcher split(String authority) {
        Matcher parts = HOST_AND_PORT.matcher(authority);
        var unused = parts.matches(); // Any text does.
        return parts;
    }

    private static String canonical(String host) {
        return HostRule.canonicalName(host).orElse(host);
    }

    private static String withoutQuery(String path) {
        int end = 0;
        while (end < path.length() && path.charAt(end) != '?' && path.charAt(end) != '#') {
            end++;
        }
        return end == 0 ? "/" : path.substring(0, end);
    }
}
