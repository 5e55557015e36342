package dev.mikan.gateway.http;

import static io.netty.handler.ssl.ApplicationProtocolNames.HTTP_1_1;
import static io.netty.handler.ssl.ApplicationProtocolNames.HTTP_2;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.util.Text;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Promise;
import java.nio.channels.ClosedChannelException;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/**
 * Shakes hands with the host and then with the guest, and starts the relay for the protocol that they share.
 *
 * <p>The host comes first, and is offered the guest's protocols, so that the guest is promised only what the host speaks.
 * Its chain and its name are always checked. If that or the connection fails, the guest's handshake is finished all the
 * same, so that its request can be answered with the cause. A guest that speaks only HTTP/1.1 has nothing to learn from the
 * host, so its handshake runs at the same time. No request is read until both are over.
 */
final class TlsHandshakes implements Link.Stage {
    private static final System.Logger LOG = System.getLogger(TlsHandshakes.class.getName());
    private static final Set<String> RELAYED = Set.of(HTTP_2, HTTP_1_1, "http/1.0");

    private final Link link;
    private final TlsContexts contexts;
    private final String spelling;
    private final String host;
    private final int port;
    private final EgressPolicy policy;
    private final Outbound outbound;
    private final Promise<List<String>> hello;
    private final AlpnReader helloReader;
    private List<String> offered = List.of();
    private @Nullable SslHandler guestTls;
    private @Nullable SslHandler hostTls;

    /** Completes once the host has been greeted, or else with the answer to give in its place. */
    private final CompletableFuture<Optional<Rejection>> hostOutcome = new CompletableFuture<>();

    private boolean greetsGuest;

    TlsHandshakes(Link link, TlsContexts contexts, String host, int port, EgressPolicy policy, Outbound outbound) {
        this.link = link;
        this.contexts = contexts;
        this.spelling = host;
        this.host = HostRule.canonicalName(host).orElse(host);
        this.port = port;
        this.policy = policy;
        this.outbound = outbound;
        hello = link.guest().channel().eventLoop().newPromise();
        helloReader = new AlpnReader(hello);
    }

    void start(ByteBuf first) {
        link.enter(this);
        link.limitTime(link.timeouts().handshake());
        link.await(hello, (protocols, failure) -> {
            if (failure != null) {
                link.abort();
            } else {
                offered =
                        protocols.stream().filter(RELAYED::contains).distinct().toList();
                connect();
            }
        });
        ChannelPipeline pipeline = link.guest().channel().pipeline();
        pipeline.addBefore(link.guest().context().name(), null, helloReader).fireChannelRead(first);
    }

    @Override
    public void advance() {
        // TLS does not notice an end that only half-closes.
        Peer hostPeer = link.host();
        if (link.guest().isDrained() && !isDone(guestTls)) {
            link.abort();
        } else if (hostPeer != null && hostPeer.isDrained() && !isDone(hostTls)) {
            hostPeer.reset();
        }
    }

    private static boolean isDone(@Nullable SslHandler tls) {
        return tls != null && tls.handshakeFuture().isDone();
    }

    private void connect() {
        // Connecting and the host's handshake have limits of their own, after which the guest gets an answer.
        link.limitTime(link.timeouts().idle());
        CompletableFuture<SSLContext> trust =
                contexts.forHosts(policy.settings().caFile());
        var unused = contexts.forGuest(host); // It is made meanwhile.
        link.await(trust, (context, unusable) -> {
            if (unusable != null) {
                LOG.log(System.Logger.Level.WARNING, Text.reason(unusable));
                fail(Rejection.refusal(
                        Refusal.BAD_CERTIFICATE,
                        spelling,
                        "The certificate of " + host + " cannot be checked, since the trusted roots cannot be read."
                                + " Ask the operator to check sandbox.egress.caFile."));
                return;
            }
            link.await(outbound.connect(policy, spelling, port), (channel, failure) -> {
                if (failure != null) {
                    fail(Rejection.notConnected(spelling, failure));
                } else {
                    greetHost(context, channel);
                }
            });
        });
    }

    private void greetHost(SSLContext context, Channel channel) {
        SSLEngine engine = context.createSSLEngine(host, port);
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        parameters.setServerNames(List.of(new SNIHostName(host.getBytes(US_ASCII))));
        parameters.setApplicationProtocols(offered.toArray(String[]::new));
        engine.setSSLParameters(parameters);
        var tls = new SslHandler(engine);
        tls.setHandshakeTimeoutMillis(link.timeouts().handshake().toMillis());
        hostTls = tls;
        Peer peer = link.attachHost(channel);
        channel.pipeline().addBefore(peer.context().name(), null, tls);
        link.await(tls.handshakeFuture(), (done, failure) -> {
            if (failure != null) {
                fail(handshakeFailure(failure));
            } else {
                hostOutcome.complete(Optional.empty());
                greetGuest(Objects.requireNonNullElse(engine.getApplicationProtocol(), ""));
            }
        });
        if (offered.stream().allMatch(HTTP_1_1::equals)) {
            greetGuest(offered.isEmpty() ? "" : HTTP_1_1);
        }
    }

    private Rejection handshakeFailure(Throwable failure) {
        boolean isCertificate = false;
        Throwable root = failure;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            isCertificate |= cause instanceof CertificateException;
            root = cause;
        }
        String reason = root instanceof ClosedChannelException
                ? "it closed the connection"
                : Text.reason(root).replaceFirst("\\.$", "");
        return isCertificate
                ? Rejection.refusal(
                        Refusal.BAD_CERTIFICATE,
                        spelling,
                        "The certificate of " + host + " is not valid: " + reason + ". Nothing was sent. If it comes"
                                + " from a private authority, the operator can add that to sandbox.egress.caFile.")
                : Rejection.refusal(
                        Refusal.UNREACHABLE,
                        spelling,
                        "TLS with " + host + " failed: " + reason + ". Nothing was sent. Try again later.");
    }

    private void fail(Rejection rejection) {
        link.closeHost();
        String protocol = offered.contains(HTTP_1_1) ? HTTP_1_1 : offered.isEmpty() ? "" : offered.getFirst();
        link.await(rejection.record(outbound.control(), port), (recorded, failure) -> {
            hostOutcome.complete(Optional.of(rejection.recorded()));
            greetGuest(protocol);
        });
    }

    /** An empty {@code protocol} agrees on none, which means HTTP/1.1. Only the first call counts. */
    private void greetGuest(String protocol) {
        if (greetsGuest) {
            return;
        }
        greetsGuest = true;
        link.await(contexts.forGuest(host), (context, unusable) -> {
            if (unusable != null) {
                LOG.log(System.Logger.Level.WARNING, Text.reason(unusable));
                link.abort();
                return;
            }
            SSLEngine engine = context.createSSLEngine();
            engine.setUseClientMode(false);
            engine.setHandshakeApplicationProtocolSelector((same, protocols) -> protocol);
            var tls = new SslHandler(engine);
            tls.setHandshakeTimeoutMillis(0);
            link.limitTime(link.timeouts().handshake());
            link.await(tls.handshakeFuture(), (done, failure) -> {
                if (failure != null) {
                    link.abort();
                    return;
                }
                link.limitTime(link.timeouts().idle());
                link.await(hostOutcome, (noHost, never) -> startRelay(protocol, noHost.orElse(null)));
            });
            guestTls = tls;
            link.guest().channel().pipeline().replace(helloReader, null, tls);
        });
    }

    private void startRelay(String protocol, @Nullable Rejection noHost) {
        var guard = new RequestGuard(outbound.control(), host, port);
        link.enter(
                protocol.equals(HTTP_2)
                        ? new Http2Relay(link, guard, noHost)
                        : new Http1Relay(link, guard, outbound, noHost));
    }
}
