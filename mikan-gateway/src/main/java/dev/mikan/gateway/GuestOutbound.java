package dev.mikan.gateway;

import dev.mikan.gateway.PolicyWatch.Carriage;
import dev.mikan.gateway.http.Outbound;
import dev.mikan.gateway.http.RefusedException;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;

/** The only way from a guest's connection to a server. Every connection out is checked here, and watched from here on. */
final class GuestOutbound implements Outbound {
    /** A guest's connection may have several to servers, since each request names its host. */
    private static final int MAX_PER_SANDBOX = 2 * GuestNetwork.MAX_CONNECTIONS;

    private final GuestChannel guest;
    private final EgressControl control;
    private final FairExecutor executor;
    private final Dialer dialer;
    private final PolicyWatch watch;

    GuestOutbound(GuestChannel guest, EgressControl control, FairExecutor executor, Dialer dialer, PolicyWatch watch) {
        this.guest = guest;
        this.control = control;
        this.executor = executor;
        this.dialer = dialer;
        this.watch = watch;
    }

    @Override
    public EgressControl control() {
        return control;
    }

    @Override
    public Future<Channel> connect(EgressPolicy policy, String host, int port) {
        return connect(policy, host, port, Carriage.HTTP);
    }

    Future<Channel> connect(EgressPolicy policy, String host, int port, Carriage carriage) {
        Promise<Channel> result = executor.loop().newPromise();
        String name = HostRule.canonicalName(host).orElse(null);
        if (name == null) {
            String message = "The filtered network reaches hosts only by name. Use a name, not an address.";
            refuse(result, "", port, new RefusedException(Refusal.NO_NAME, message));
        } else if (!policy.allows(name, port)) {
            refuse(result, host, port, notAllowed(policy, name, port));
        } else if (watch.size() >= MAX_PER_SANDBOX) {
            String message = "This sandbox has too many connections open. Close some, and try again.";
            refuse(result, host, port, new RefusedException(Refusal.TOO_MANY, message));
        } else if (!guest.isOpen()) {
            result.tryFailure(abandoned());
        } else {
            var chosen = policy.settings().target(name, port);
            dial(new PolicyWatch.Watched(guest, host, name, port, carriage, chosen, SerialId.next()), result);
        }
        return result;
    }

    private void dial(PolicyWatch.Watched connection, Promise<Channel> result) {
        Future<Channel> dialled = dialer.dial(connection.name(), connection.port(), connection.chosen());
        ChannelFutureListener followGuest = closed -> {
            if (!dialled.cancel(false) && dialled.isSuccess()) {
                close(dialled.getNow());
            }
        };
        Runnable forget = () -> {
            watch.remove(connection);
            guest.closeFuture().removeListener(followGuest);
        };
        watch.add(connection);
        guest.closeFuture().addListener(followGuest);
        dialled.addListener(done -> {
            if (dialled.isSuccess()) {
                dialled.getNow().closeFuture().addListener(closed -> forget.run());
                if (!result.trySuccess(dialled.getNow())) {
                    close(dialled.getNow());
                }
                return;
            }
            forget.run();
            if (dialled.cause() instanceof RefusedException refused) {
                refuse(result, connection.host(), connection.port(), refused);
            } else {
                result.tryFailure(abandoned());
            }
        });
    }

    /** A reset is passed on, so that the server does not take a cut upload for a whole one. */
    private void close(Channel server) {
        try {
            if (guest.isReset() && server.isOpen()) {
                server.config().setOption(ChannelOption.SO_LINGER, 0);
            }
        } catch (ChannelException alreadyBroken) {
            // Then there is nobody to tell.
        }
        // Past the handlers: TLS would first say that the stream is whole, or wait for a server that does not read.
        server.unsafe().close(server.voidPromise());
    }

    private void refuse(Promise<Channel> result, String host, int port, RefusedException refused) {
        var unused = Refusals.record(control, host, port, refused.why())
                .thenRunAsync(() -> result.tryFailure(refused), executor);
    }

    private static RefusedException notAllowed(EgressPolicy policy, String name, int port) {
        String rule = HostRule.WEB_PORTS.contains(port) ? name : name + ":" + port;
        return policy.denies(name, port)
                ? new RefusedException(
                        Refusal.DENIED,
                        rule + " is blocked by sandbox.egress.deny or this sandbox's limit. Use another host.")
                : new RefusedException(
                        Refusal.NOT_ALLOWED,
                        rule
                                + " is not allowed in this sandbox. Ask an administrator to add it to sandbox.egress.allow.");
    }

    private static RefusedException abandoned() {
        return new RefusedException(Refusal.UNREACHABLE, "The sandbox closed its connection.");
    }
}
