package example;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A stand-in for OpenAI's chat API, on loopback. It saves request N as {@code request-N.json} and answers it with {@code
 * reply-N.json}, in the working directory. It prints its port.
 */
final class ScriptedModel {
    public static void main(String[] arguments) throws IOException {
        var turns = new AtomicInteger();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/chat/completions", exchange -> {
            try (exchange) {
                int turn = turns.incrementAndGet();
                Files.copy(exchange.getRequestBody(), Path.of("request-" + turn + ".json"));
                byte[] reply = Files.readAllBytes(Path.of("reply-" + turn + ".json"));
                exchange.getResponseHeaders().add("Content-Type", "application/json");
                exchange.sendResponseHeaders(200, reply.length);
                exchange.getResponseBody().write(reply);
            }
        });
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
