package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** All the hosts that the tests' sandboxes know of. Each is a server on this machine's loopback. */
final class TestHosts implements AutoCloseable {
    final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();

    private final TestAuthority authority = new TestAuthority();
    private final List<WebServer> webServers = new ArrayList<>();
    private final List<TcpServer> tcpServers = new ArrayList<>();
    private final Path caFile;

    /** Allowed, and the secret is bound to it. */
    final WebServer api = web("api.example.test");

    /** Allowed, with no secret. */
    final WebServer other = web("other.example.test");

    /** Allowed, and the secret is bound to it, but its certificate is for another name. */
    final WebServer impostor = web("impostor.example.test", "elsewhere.example.test");

    /** Not allowed, until a case allows it for one conversation. */
    final WebServer extra = web("extra.example.test");

    /** Never allowed, though the secret is bound to it. */
    final WebServer forbidden = web("forbidden.example.test");

    /** Allowed by {@code *.wild.example.test}. */
    final WebServer belowWildcard = web("a.wild.example.test");

    final WebServer bareWildcard = web("wild.example.test");
    final WebServer besideWildcard = web("badwild.example.test");

    /** Covered by the wildcard, and denied. */
    final WebServer denied = web("denied.wild.example.test");

    /** Sends back what it gets, as it comes, and then {@code bye} once the client has closed its half. */
    final TcpServer echo = tcp("echo.example.test", TestHosts::echo);

    /** The same, for the flood alone. */
    final TcpServer flooded = tcp("flooded.example.test", TestHosts::echo);

    /** What {@link #greeter} has read. */
    final BlockingQueue<String> greetings = new LinkedBlockingQueue<>();

    /** Speaks first, closes its half, and then reads. */
    final TcpServer greeter = tcp("greeter.example.test", socket -> {
        socket.getOutputStream().write("hello".getBytes(UTF_8));
        socket.shutdownOutput();
        greetings.add(new String(socket.getInputStream().readAllBytes(), UTF_8));
    });

    TestHosts(Path directory) throws Exception {
        caFile = Files.writeString(directory.resolve("authority.pem"), authority.pem());
    }

    /** Fills in {@code sandbox.egress}. */
    void describe(ObjectNode egress) {
        egress.put("caFile", caFile.toString());
        egress.putArray("deny").add(denied.name);
        ArrayNode allow = egress.putArray("allow");
        allow.add(api.name).add(other.name).add(impostor.name).add("*." + bareWildcard.name);
        ObjectNode targets = egress.putObject("hosts");
        for (WebServer server : webServers) {
            targets.put(server.name + ":80", "127.0.0.1:" + server.plainPort);
            targets.put(server.name + ":443", "127.0.0.1:" + server.tlsPort);
        }
        for (TcpServer server : tcpServers) {
            allow.add(server.rule());
            targets.put(server.rule(), "127.0.0.1:" + server.realPort());
        }
    }

    /** A host whose TLS the gateway ends, and one whose TLS it passes through. */
    List<WebServer> endedAndPassed() {
        return List.of(api, other);
    }

    @Override
    public void close() throws IOException {
        for (TcpServer server : tcpServers) {
            server.close();
        }
        loop.shutdownGracefully(0, 5, TimeUnit.SECONDS).syncUninterruptibly();
        threads.shutdownNow();
    }

    private WebServer web(String name) throws Exception {
        return web(name, name);
    }

    private WebServer web(String name, String certified) throws Exception {
        webServers.add(new WebServer(name, authority.issue(certified), authority.serverKey(), loop, threads));
        return webServers.getLast();
    }

    private TcpServer tcp(String name, TcpServer.Handler handler) throws IOException {
        tcpServers.add(new TcpServer(name, threads, handler));
        return tcpServers.getLast();
    }

    private static void echo(Socket socket) throws IOException {
        socket.getInputStream().transferTo(socket.getOutputStream());
        socket.getOutputStream().write("bye".getBytes(UTF_8));
    }
}
