package dev.mikan.app.login;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.ChatMessage;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.app.wire.WebServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A login page, a stand-in for all its providers, and real sandboxes whose links lead to that page. */
abstract class LoginFixture {
    Path directory;
    LoopbackProvider provider;
    WebServer server;
    URI address;
    Sandboxes sandboxes;
    Sandbox sandbox;
    volatile Duration skew;
    private LoginPage page;
    private final List<Sandboxes> opened = new ArrayList<>();

    @BeforeEach
    void serve(@TempDir Path temporary) throws IOException {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
        directory = temporary;
        skew = Duration.ZERO;
        provider = new LoopbackProvider();
        page = new LoginPage(() -> address, provider.services(), InstantSource.system());
        server = new WebServer(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), page, page::answerMalformed);
        address = URI.create("http://127.0.0.1:" + server.port());
        sandboxes = open("local");
        sandbox = sandboxes.conversation("a");
    }

    @AfterEach
    void stop() {
        if (server != null) {
            opened.forEach(Sandboxes::close);
            server.close();
            provider.close();
        }
    }

    Sandboxes open(String mode) {
        opened.add(Sandboxes.builder()
                .mode(mode)
                .environment(Map.of("PATH", "/usr/bin:/bin"))
                .workspace(directory.resolve("workspace"))
                .stateDirectory(directory.resolve("state"))
                .loginLinks(page)
                .tokenRefresher(new OAuthRefresher(provider::services))
                .clock(() -> Instant.now().plus(skew))
                .sweep(false)
                .open());
        return opened.getLast();
    }

    static String say(Sandbox to, String text) {
        return to.chat(new ChatMessage(text, true, true)).orElseThrow();
    }

    static URI link(Sandbox of, String command) {
        return URI.create(say(of, command).lines().toList().getLast());
    }

    void signIn(URI link, String service) {
        var visitor = new Visitor();
        visitor.get(provider.consent(visitor.signIn(link, service)));
    }
}
