package dev.mikan.gateway.http;

import static io.netty.handler.codec.http.HttpHeaderNames.CONNECTION;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.HOST;
import static io.netty.handler.codec.http.HttpHeaderValues.CLOSE;
import static io.netty.handler.codec.http.HttpVersion.HTTP_1_1;
import static java.util.Objects.requireNonNull;

import dev.mikan.gateway.http.RequestGuard.Admitted;
import dev.mikan.internal.util.Text;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Relays HTTP/1.1, one exchange at a time. A request's body and its reply flow at once, and neither is collected.
 *
 * <p>The next request is read only when the exchange before it is over, so that it meets the policy of that moment. Over
 * TLS there is one host, and the guest's connection ends with the host's. In plain HTTP each request picks its host.
 *
 * <p>After an answer of the gateway's own, the connection closes. A reply that breaks off ends in a reset, so that the
 * guest cannot take it for whole.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel that fails says so through its pipeline.
final class Http1Relay implements Link.Stage {
    private static final int LARGE_HEAD_BYTES = 16 * 1024;

    private final Link link;
    private final Peer guest;
    private final RequestGuard guard;
    private final Outbound outbound;
    private final @Nullable Rejection noHost;
    private final SecretSwap swap = new SecretSwap();
    private final Http1Codec requests;
    private @Nullable Http1Codec replies;
    private @Nullable Exchange exchange;

    /** The last request that was sent on the present connection to a host. */
    private @Nullable Admitted lastSent;

    /** For a connection, or for a refusal to be recorded. */
    private boolean waiting;

    private int heldForHeads;

    private static final class Exchange {
        final boolean isHead;
        final boolean readsChunks;
        boolean asksForWebSocket;
        boolean awaitsContinue;
        boolean closesAfter;
        boolean onUsedConnection;
        boolean requestEnded;
        boolean inInterimReply;
        boolean switchesProtocol;
        boolean replyEndsAtClose;
        boolean replyEnded;

        /** Set once the head of the final reply has been sent on. */
        @Nullable
        ReplyBody replyBody;

        Exchange(HttpRequest request) {
            isHead = request.method().equals(HttpMethod.HEAD);
            readsChunks = request.protocolVersion().equals(HTTP_1_1);
        }
    }

    /** With {@code noHost}, the TLS connection to the host failed, and that is the answer to the first request. */
    Http1Relay(Link link, RequestGuard guard, Outbound outbound, @Nullable Rejection noHost) {
        this.link = link;
        this.guest = link.guest();
        this.guard = guard;
        this.outbound = outbound;
        this.noHost = noHost;
        requests = Http1Codec.forGuest(guest, this::answersHead);
        Peer host = link.host();
        replies = host == null ? null : Http1Codec.forHost(host, this::answersHead);
        link.limitTime(link.timeouts().idle());
    }

    @Override
    public void advance() {
        try {
            boolean moved = true;
            while (moved) {
                // The host comes first, so that no request is sent on a connection that is known to have ended.
                moved = isRunning() && stepReply();
                moved |= isRunning() && stepRequest();
            }
        } catch (Rejection rejection) {
            reject(rejection);
        }
    }

    @Override
    public boolean expire() {
        if (exchange != null) {
            return false;
        }
        link.finish();
        return true;
    }

    @Override
    public void release() {
        requests.release();
        if (replies != null) {
            replies.release();
        }
    }

    private boolean isRunning() {
        return !waiting && link.isAt(this);
    }

    private boolean answersHead() {
        return exchange != null && exchange.isHead;
    }

    private boolean stepRequest() {
        if (exchange != null && exchange.requestEnded) {
            if (guest.isDrained() && !requests.hasInput() && replies != null) {
                // The host decides whether a client that has stopped sending still gets its reply.
                replies.peer().endOutput(guest.sentCloseNotify());
            }
            return false;
        }
        if (!guest.hasRoom()) {
            return false;
        }
        HttpObject part = requests.next();
        if (part instanceof HttpContent content && !(part instanceof HttpRequest)) {
            sendBody(requireNonNull(exchange), content);
            return true;
        }
        ReferenceCountUtil.release(part); // Only a head that could not be read has a buffer.
        holdMemoryForHead();
        if (part instanceof HttpRequest request) {
            begin(request);
        } else if (guest.isDrained() && (exchange == null || exchange.replyEnded)) {
            link.finish();
        } else if (guest.isDrained() && replies != null) {
            // The body is cut short. The host sees that too, and may have an answer.
            replies.peer().endOutput(guest.sentCloseNotify());
        }
        return part != null;
    }

    private void holdMemoryForHead() {
        int size = requests.largestHead();
        if (size > heldForHeads) {
            link.hold(3L * (size - heldForHeads));
            heldForHeads = size;
            if (size > LARGE_HEAD_BYTES && link.budget().isExhausted()) {
                throw new Rejection(
                        HttpResponseStatus.SERVICE_UNAVAILABLE,
                        "The sandbox's connections hold too much memory for headers this large. Close some of them.");
            }
        }
    }

    private void begin(HttpRequest request) {
        var started = new Exchange(request);
        exchange = started;
        link.limitSilence(link.timeouts().silence());
        Http1Rules.check(request);
        Admitted admitted = guard.admit(
                request.method().name(), null, request.uri(), request.headers().getAll(HOST));
        if (noHost != null) {
            throw noHost;
        }
        if (guard.isTls() || canReuseHost(admitted)) {
            sendHead(started, request, admitted);
            return;
        }
        closeHost();
        waiting = true;
        link.await(outbound.connect(admitted.policy(), admitted.spelling(), admitted.port()), (channel, failure) -> {
            waiting = false;
            if (failure != null) {
                reject(Rejection.notConnected(admitted.spelling(), failure));
            } else {
                replies = Http1Codec.forHost(link.attachHost(channel), this::answersHead);
                sendHead(started, request, admitted);
            }
        });
    }

    private boolean canReuseHost(Admitted next) {
        return lastSent != null
                && lastSent.host().equals(next.host())
                && lastSent.policy()
                        .settings()
                        .hosts()
                        .equals(next.policy().settings().hosts())
                && next.policy().allows(next.host(), next.port());
    }

    private void sendHead(Exchange open, HttpRequest request, Admitted admitted) {
        HttpHeaders headers = Http1Codec.newHeaders();
        List<String> secrets = swap.swapRequest(
                admitted.secrets(), admitted.method(), request.headers().iteratorCharSequence(), headers::add);
        open.asksForWebSocket = Http1Rules.asksForWebSocket(request);
        if (!open.asksForWebSocket) {
            Http1Rules.declineUpgrade(headers);
        }
        open.awaitsContinue = HttpUtil.is100ContinueExpected(request);
        open.closesAfter = !HttpUtil.isKeepAlive(request) || swap.remembersTooMuch();
        open.onUsedConnection = lastSent != null;
        lastSent = admitted;
        guard.reportSent(admitted, secrets);
        toHost(new DefaultHttpRequest(request.protocolVersion(), request.method(), request.uri(), headers, false));
    }

    private void sendBody(Exchange open, HttpContent content) {
        if (content.decoderResult().isFailure()) {
            content.release();
            throw Rejection.badRequest("The request's chunks are malformed. End each line with CR LF.");
        }
        open.awaitsContinue = false;
        open.requestEnded = content instanceof LastHttpContent;
        toHost(content);
        endIfOver(open);
    }

    private boolean stepReply() {
        if (replies == null) {
            return false;
        }
        Peer host = replies.peer();
        Exchange open = exchange;
        if (open == null || open.replyEnded) {
            // Bytes that no request asked for would be taken for the next reply.
            if (replies.hasInput() || host.isDrained()) {
                closeHost();
                if (guard.isTls() || open != null) {
                    link.finish();
                }
            }
            return false;
        }
        if (!host.hasRoom()) {
            return false;
        }
        HttpObject part = replies.next();
        if (part == null) {
            if (host.isDrained()) {
                hostEnded(open, host);
            }
            return false;
        }
        if (part.decoderResult().isFailure()) {
            ReferenceCountUtil.release(part);
            throw badReply("sent a reply that is not well-formed HTTP/1.1, or whose headers are too large");
        }
        if (part instanceof HttpResponse reply) {
            passHead(open, reply);
        } else {
            passBody(open, (HttpContent) part);
        }
        return true;
    }

    private void passHead(Exchange open, HttpResponse reply) {
        int status = reply.status().code();
        boolean hasBody = !open.isHead && !Http1Codec.hasNoBody(status);
        if (!Http1Rules.isHttp1(reply)
                || status < 100
                || status > 999
                || (hasBody && !Http1Rules.hasPlainFraming(reply))) {
            throw badReply("sent a reply whose version, status or length cannot be read");
        }
        open.switchesProtocol = status == HttpResponseStatus.SWITCHING_PROTOCOLS.code();
        if (open.switchesProtocol
                && !(open.asksForWebSocket && open.requestEnded && Http1Rules.namesOnlyWebSocket(reply))) {
            throw badReply("changed to a protocol that is not a WebSocket that was asked for");
        }
        SecretSwap.Reply hide = swap.reply();
        HttpHeaders headers = Http1Codec.newHeaders();
        hide.headers(reply.headers().iteratorCharSequence(), headers::add);
        var shown = new DefaultHttpResponse(
                reply.protocolVersion(),
                HttpResponseStatus.valueOf(status, hide.text(reply.status().reasonPhrase())),
                headers);
        open.inInterimReply = status < 200;
        if (open.inInterimReply) {
            open.awaitsContinue &= status != HttpResponseStatus.CONTINUE.code();
        } else {
            boolean hasLength = reply.headers().contains(CONTENT_LENGTH);
            open.replyEndsAtClose = hasBody && !hasLength && !HttpUtil.isTransferEncodingChunked(reply);
            // A guest that was never told to go on may send its body or not, so the next request cannot be found.
            open.closesAfter |= open.replyEndsAtClose || open.awaitsContinue || !HttpUtil.isKeepAlive(reply);
            if (hasBody && hasLength && !hide.keepsLength() && HttpUtil.getContentLength(reply) > 0) {
                dropLength(open, shown);
            }
            if (open.closesAfter && !open.replyEndsAtClose && HttpUtil.isKeepAlive(shown)) {
                headers.set(CONNECTION, CLOSE);
            }
            open.replyBody = new ReplyBody(
                    link,
                    hide.body(),
                    hasLength,
                    reply.headers().get(CONTENT_TYPE, ""),
                    bytes -> toGuest(new DefaultHttpContent(bytes)));
        }
        toGuest(shown);
    }

    private static void dropLength(Exchange open, HttpResponse reply) {
        reply.headers().remove(CONTENT_LENGTH);
        if (open.readsChunks && reply.protocolVersion().equals(HTTP_1_1)) {
            HttpUtil.setTransferEncodingChunked(reply, true);
        } else {
            open.closesAfter = true;
        }
    }

    private void passBody(Exchange open, HttpContent content) {
        if (open.inInterimReply) {
            open.inInterimReply = false;
            toGuest(content);
            if (open.switchesProtocol) {
                startTunnel();
            }
            return;
        }
        ReplyBody body = requireNonNull(open.replyBody);
        ByteBuf bytes = body.next(content.content(), content instanceof LastHttpContent);
        if (content instanceof LastHttpContent last) {
            HttpHeaders trailers =
                    last.trailingHeaders().isEmpty() ? EmptyHttpHeaders.INSTANCE : Http1Codec.newHeaders();
            swap.reply().headers(last.trailingHeaders().iteratorCharSequence(), trailers::add);
            toGuest(new DefaultLastHttpContent(bytes, trailers));
            open.replyEnded = true;
            endIfOver(open);
        } else if (bytes.isReadable()) {
            body.sent(toGuest(new DefaultHttpContent(bytes)));
        } else {
            bytes.release();
        }
    }

    private void hostEnded(Exchange open, Peer host) {
        if (open.replyBody != null && open.replyEndsAtClose && !host.isBroken()) {
            toGuest(new DefaultLastHttpContent(open.replyBody.next(Unpooled.EMPTY_BUFFER, true)));
            link.finish(host.sentCloseNotify());
        } else if (open.replyBody == null && open.onUsedConnection) {
            // The host closed a kept connection just as the request left. Clients know this, and try again.
            link.finish();
        } else {
            throw badReply("closed the connection before it answered");
        }
    }

    private void endIfOver(Exchange open) {
        if (!open.replyEnded) {
            return;
        }
        if (open.closesAfter) {
            link.finish();
        } else if (open.requestEnded) {
            exchange = null;
            link.limitTime(link.timeouts().idle());
        }
    }

    private void startTunnel() {
        Http1Codec hostCodec = requireNonNull(replies);
        Peer host = hostCodec.peer();
        ByteBuf fromGuest = requests.detach();
        ByteBuf fromHost = hostCodec.detach();
        UpgradedTunnel.send(guest, host, fromGuest);
        UpgradedTunnel.send(host, guest, fromHost);
        link.enter(new UpgradedTunnel(link, host));
    }

    private Rejection badReply(String what) {
        return Rejection.badGateway(Text.line(requireNonNull(lastSent).host()) + " " + what + ". Try again later.");
    }

    private void reject(Rejection rejection) {
        if (exchange != null && exchange.replyBody != null) {
            link.breakOff();
            return;
        }
        closeHost();
        waiting = true;
        link.await(guard.record(rejection), (recorded, failure) -> {
            byte[] body = rejection.body();
            var reply = new DefaultFullHttpResponse(HTTP_1_1, rejection.status(), Unpooled.wrappedBuffer(body));
            reply.headers()
                    .set(CONTENT_TYPE, Rejection.CONTENT_TYPE)
                    .setInt(CONTENT_LENGTH, body.length)
                    .set(CONNECTION, CLOSE);
            write(guest, guest, reply);
            link.finish();
        });
    }

    private void closeHost() {
        if (replies != null) {
            replies.release();
        }
        replies = null;
        lastSent = null;
        link.closeHost();
    }

    private void toHost(HttpObject part) {
        write(guest, requireNonNull(replies).peer(), part);
    }

    private ChannelFuture toGuest(HttpObject part) {
        return write(requireNonNull(replies).peer(), guest, part);
    }

    private static ChannelFuture write(Peer cause, Peer to, HttpObject part) {
        int size = part instanceof HttpContent content ? content.content().readableBytes() : 0;
        size += part instanceof HttpMessage head ? sizeOf(head.headers()) : 0;
        size += part instanceof HttpRequest request ? request.uri().length() : 0;
        size += part instanceof HttpResponse reply
                ? reply.status().reasonPhrase().length()
                : 0;
        size += part instanceof LastHttpContent last ? sizeOf(last.trailingHeaders()) : 0;
        return cause.charge(size, to.channel().write(part));
    }

    private static int sizeOf(HttpHeaders headers) {
        int size = 0;
        for (var all = headers.iteratorCharSequence(); all.hasNext(); ) {
            Map.Entry<CharSequence, CharSequence> header = all.next();
            size += header.getKey().length() + header.getValue().length() + ": \r\n".length();
        }
        return size;
    }
}
