package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Serves a directory's files, and its {@code project.git} by git's smart HTTP protocol. It is a program, so that it can
 * run in a rig's network namespace. It prints its port, and ends with its input.
 */
final class ProjectServer {
    private ProjectServer() {}

    /** Takes the address to listen on, and the directory. */
    public static void main(String[] arguments) throws IOException {
        Path root = Path.of(arguments[1]);
        HttpServer server = HttpServer.create(new InetSocketAddress(arguments[0], 0), 0);
        server.createContext("/project.git/", exchange -> git(exchange, root.resolve("project.git")));
        server.createContext("/private.git/", ProjectServer::askForPassword);
        server.createContext("/", exchange -> file(exchange, root));
        server.start();
        System.out.println(server.getAddress().getPort());
        var unused = System.in.read();
        server.stop(0);
    }

    private static void git(HttpExchange exchange, Path repository) throws IOException {
        try (exchange) {
            String service =
                    exchange.getRequestURI().toString().endsWith("receive-pack") ? "receive-pack" : "upload-pack";
            boolean advertise = exchange.getRequestMethod().equals("GET");
            var command = new ArrayList<>(List.of("git", service, "--stateless-rpc", repository.toString()));
            if (advertise) {
                command.add(2, "--advertise-refs");
            }
            Process git = new ProcessBuilder(command).start();
            try (OutputStream input = git.getOutputStream()) {
                exchange.getRequestBody().transferTo(input);
            }
            exchange.getResponseHeaders()
                    .set("Content-Type", "application/x-git-" + service + (advertise ? "-advertisement" : "-result"));
            exchange.sendResponseHeaders(200, 0);
            if (advertise) {
                String line = "# service=git-" + service + "\n";
                exchange.getResponseBody()
                        .write("%04x%s0000".formatted(line.length() + 4, line).getBytes(UTF_8));
            }
            git.getInputStream().transferTo(exchange.getResponseBody());
        }
    }

    private static void askForPassword(HttpExchange exchange) throws IOException {
        try (exchange) {
            exchange.getResponseHeaders().set("WWW-Authenticate", "Basic realm=\"private\"");
            exchange.sendResponseHeaders(401, -1);
        }
    }

    private static void file(HttpExchange exchange, Path root) throws IOException {
        try (exchange) {
            Path file = root.resolve("." + exchange.getRequestURI().getPath()).normalize();
            if (file.startsWith(root) && Files.isRegularFile(file)) {
                exchange.sendResponseHeaders(200, Files.size(file));
                Files.copy(file, exchange.getResponseBody());
            } else {
                exchange.sendResponseHeaders(404, -1);
            }
        }
    }
}
