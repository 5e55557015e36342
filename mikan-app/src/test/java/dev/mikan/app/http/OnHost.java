package dev.mikan.app.http;

import dev.mikan.internal.util.Hex;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Tests that share one server in the mode {@code host}. Each has a conversation of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OnHost {
    Path directory;
    TestServer server;
    Api api;

    /** The path of this test's conversation. */
    String chat;

    @BeforeAll
    void startServer(@TempDir Path shared) {
        directory = shared;
        server = new TestServer(shared);
        api = server.api;
    }

    @BeforeEach
    void pickConversation() {
        chat = Api.conversation("c" + Hex.random(4));
    }

    int inFlight() {
        return gauge("mikan_http_requests_in_flight");
    }

    int gauge(String name) {
        Matcher gauge = Pattern.compile("(?m)^" + name + " (\\d+)")
                .matcher(api.get("/metrics").text());
        return gauge.find() ? Integer.parseInt(gauge.group(1)) : -1;
    }

    @AfterAll
    void stopServer() {
        server.close();
    }
}
