package dev.mikan.gateway;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/** The network of the machine that mikan runs on. Tests replace it, so that they ask no resolver and stay on loopback. */
interface HostNetwork {
    /** It may block for long. */
    List<InetAddress> resolve(String name) throws IOException;

    /** Whether one of this machine's interfaces has the address. */
    boolean isOwn(InetAddress address) throws IOException;

    /** Called before each connection is made. It gives the address to dial. */
    InetSocketAddress route(InetSocketAddress checked) throws IOException;
}
