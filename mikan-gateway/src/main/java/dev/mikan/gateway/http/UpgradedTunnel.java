package dev.mikan.gateway.http;

import io.netty.buffer.ByteBuf;

/** Carries bytes both ways unread, after a WebSocket's handshake. Each direction ends by itself. */
final class UpgradedTunnel implements Link.Stage {
    private final Link link;
    private final Peer guest;
    private final Peer host;

    UpgradedTunnel(Link link, Peer host) {
        this.link = link;
        this.guest = link.guest();
        this.host = host;
    }

    @Override
    public void advance() {
        copy(guest, host);
        copy(host, guest);
        if (host.isDrained() && host.isBroken()) {
            link.breakOff();
        } else if (guest.isOutputEnded() && host.isOutputEnded()) {
            guest.close();
        }
    }

    static void send(Peer from, Peer to, ByteBuf bytes) {
        var unused = from.charge(bytes.readableBytes(), to.channel().write(bytes));
    }

    private static void copy(Peer from, Peer to) {
        for (ByteBuf bytes; from.hasRoom() && (bytes = from.take()) != null; ) {
            send(from, to, bytes);
        }
        if (from.isDrained() && !from.isBroken()) {
            to.endOutput(from.sentCloseNotify());
        }
    }
}
