package dev.mikan.gateway;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.List;

/** The real network, with the system's resolver. */
final class SystemNetwork implements HostNetwork {
    @Override
    public List<InetAddress> resolve(String name) throws IOException {
        return List.of(InetAddress.getAllByName(name));
    }

    @Override
    public boolean isOwn(InetAddress address) throws IOException {
        return NetworkInterface.getByInetAddress(address) != null;
    }

    @Override
    public InetSocketAddress route(InetSocketAddress checked) {
        return checked;
    }
}
