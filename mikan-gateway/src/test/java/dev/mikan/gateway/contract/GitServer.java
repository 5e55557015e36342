package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Serves one repository with {@code git http-backend}, to a client that sends the right credentials. */
final class GitServer implements WebServer.Handler {
    private static final String CREATE = """
            set -e
            git init -q -b main "$1/seed" && cd "$1/seed"
            echo welcome >README && git add README
            git -c user.name=T -c user.email=t@example.test commit -qm First
            git clone -q --bare . ../repository.git
            """;

    private final Path directory;
    private final String authorization;

    GitServer(Path directory, String authorization) {
        this.directory = directory;
        this.authorization = authorization;
        Program.run(List.of("sh", "-c", CREATE, "sh", directory.toString()), Map.of())
                .orThrow();
    }

    /** Prints the README and then the commit that it pushed. git sends a push of this size in chunks. */
    static String cloneAndPushScript(WebServer server, String path) {
        return """
                set -e
                git clone -q "https://user:$TOKEN@%s%s/repository.git" .%s && cd .%s
                cat README
                head -c 2097152 /dev/urandom >large && git add large
                git -c user.name=T -c user.email=t@example.test commit -qm Second
                git push -q
                git rev-parse HEAD
                """.formatted(server.name, path, path, path);
    }

    /** The commit at the top of its branch. */
    String head() {
        return Program.run(List.of("git", "-C", directory + "/repository.git", "rev-parse", "main"), Map.of())
                .orThrow();
    }

    @Override
    public void handle(Exchange exchange) throws IOException, InterruptedException {
        if (!authorization.equals(exchange.authorization())) {
            exchange.reply(401, Map.of("www-authenticate", "Basic realm=\"git\""), new byte[0]);
            return;
        }
        Path body = Files.write(Files.createTempFile(directory, "request", ""), exchange.body());
        var backend = new ProcessBuilder("git", "http-backend")
                .redirectInput(body.toFile())
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        String[] target = (exchange.target() + "?").split("\\?", -1);
        backend.environment()
                .putAll(Map.of(
                        "GIT_PROJECT_ROOT", directory.toString(),
                        "GIT_HTTP_EXPORT_ALL", "1",
                        "REMOTE_USER", "tester",
                        "REQUEST_METHOD", exchange.method(),
                        "PATH_INFO", target[0].substring(target[0].indexOf("/repository.git")),
                        "QUERY_STRING", target[1],
                        "CONTENT_TYPE", exchange.headers().get("content-type", ""),
                        "HTTP_CONTENT_ENCODING", exchange.headers().get("content-encoding", ""),
                        "GIT_PROTOCOL", exchange.headers().get("git-protocol", "")));
        byte[] output = backend.start().getInputStream().readAllBytes();
        String text = new String(output, ISO_8859_1);
        int headEnd = text.indexOf("\r\n\r\n");
        var headers = new HashMap<String, String>();
        text.substring(0, headEnd)
                .lines()
                .map(line -> line.split(": ", 2))
                .forEach(line -> headers.put(line[0], line[1]));
        exchange.reply(200, headers, Arrays.copyOfRange(output, headEnd + 4, output.length));
    }
}
