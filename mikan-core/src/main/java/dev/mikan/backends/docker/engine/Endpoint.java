package dev.mikan.backends.docker.engine;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;

/** Where an engine may be listening. {@code toString} gives it in the form of {@code DOCKER_HOST}. */
public sealed interface Endpoint {
    /** A unix socket. */
    record Unix(Path socket) implements Endpoint {
        @Override
        public String toString() {
            return "unix://" + socket;
        }
    }

    /**
     * A TCP port.
     *
     * @param certificates for TLS, the directory that may hold {@code ca.pem}, {@code cert.pem} and {@code key.pem}
     */
    record Tcp(String host, int port, Optional<Path> certificates) implements Endpoint {
        @Override
        public String toString() {
            return "tcp://" + host + ":" + port;
        }
    }

    /**
     * Reads an address.
     *
     * @param origin where it came from, such as {@code DOCKER_HOST}
     */
    static Endpoint parse(String address, String origin, Optional<Path> certificates) {
        try {
            if (address.startsWith("unix://") && address.length() > "unix://".length()) {
                return new Unix(Path.of(address.substring("unix://".length())));
            }
            var uri = new URI(address.contains("://") ? address : "tcp://" + address);
            if ("tcp".equals(uri.getScheme())
                    && uri.getHost() != null
                    && uri.getUserInfo() == null
                    && uri.getPort() < 65536) {
                int usual = certificates.isPresent() ? 2376 : 2375;
                return new Tcp(uri.getHost(), uri.getPort() < 0 ? usual : uri.getPort(), certificates);
            }
        } catch (URISyntaxException | InvalidPathException e) {
            // Refused below, like any other form that is not known.
        }
        String fix = address.startsWith("ssh://")
                ? "Run mikan on that machine, or forward its socket with ssh -L and name the local end as unix:///PATH."
                : "Write it as unix:///PATH or tcp://HOST:PORT.";
        throw new MikanException(
                MikanException.Kind.INVALID,
                origin + " names " + Text.quoted(address.replaceFirst("[^/]*@", ""))
                        + ", which mikan cannot connect to. " + fix);
    }
}
