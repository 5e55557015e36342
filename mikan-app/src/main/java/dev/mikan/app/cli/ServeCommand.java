package dev.mikan.app.cli;

import dev.mikan.Capability;
import dev.mikan.Sandboxes;
import dev.mikan.app.e2b.E2bHandler;
import dev.mikan.app.http.ApiServer;
import dev.mikan.app.http.Metrics;
import dev.mikan.app.login.LoginServer;
import dev.mikan.app.preview.PreviewOrigins;
import dev.mikan.app.wire.OwnTokens;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan serve}. */
@CommandLine.Command(
        name = "serve",
        description = "Serve the HTTP API and MCP, for any number of conversations.",
        customSynopsis = "mikan serve [OPTIONS] [--listen HOST:PORT] WORKSPACE")
@SuppressWarnings("NullAway.Init")
final class ServeCommand implements Callable<Integer> {
    private static final Pattern ADDRESS = Pattern.compile("(?:(?:\\[([0-9a-fA-F:.]+)]|([A-Za-z0-9.-]*)):)?(\\d{1,5})");
    private static final Pattern ORIGIN = Pattern.compile("[a-z][a-z0-9+.-]*://[^/\\s*]+");

    /** Added to the grace period, for cancelled commands to end and connections to close. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(25);

    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "The address. Default: 127.0.0.1:8181. Port 0 takes a free one.")
    private String listen = "127.0.0.1:8181";

    @Option(
            names = "--grace",
            paramLabel = "TIME",
            description = "How long requests get to end at shutdown, before they are cancelled. Default: 5s.")
    private Duration grace = Duration.ofSeconds(5);

    @Option(
            names = "--allow-origin",
            paramLabel = "ORIGIN",
            description =
                    "Accept MCP requests and terminal streams with this Origin header, such as https://bot.example.com.")
    private List<String> origins = new ArrayList<>();

    @Option(
            names = "--preview-url",
            paramLabel = "URL",
            description = "Where browsers reach previews, such as 'https://*.example.com'. Default: under localhost.")
    private @Nullable String previewUrl;

    @Option(names = "--e2b", description = "Also serve E2B's API under /e2b, for programs written with its SDKs.")
    private boolean e2b;

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Override
    public Integer call() {
        if (options.namesConversation()) {
            throw Arguments.wrong(spec, "Leave --conversation out: each request names its own.");
        }
        InetSocketAddress address = address();
        Optional<String> token = OwnTokens.configured(System.getenv());
        PreviewOrigins previews = previewOrigins();
        var settings = new ApiServer.Options(address, token, origins(), previews, e2b, grace, Version.number());
        LibraryLogs.install();
        var metrics = new Metrics();
        var listening = new CompletableFuture<URI>();
        try (var login = new LoginServer(SandboxOptions.environment());
                Sandboxes sandboxes = options.builder()
                        .onEvent(metrics)
                        .loginLinks(login)
                        .previewLinks(
                                secret -> previews.link(secret, listening.join().getPort()))
                        .workspace(workspace)
                        .open();
                var server = new ApiServer(
                        sandboxes,
                        settings,
                        metrics,
                        options.selection().audit(sandboxes.stateDirectory()),
                        login.join(address.getPort(), listening::join))) {
            listening.complete(server.uri());
            var stop = new CompletableFuture<Boolean>();
            Shutdown.onSignal(grace.plus(CLOSE_TIMEOUT), () -> stop.complete(true));
            if (!sandboxes.capabilities().contains(Capability.ISOLATION)) {
                Streams.say("warning: " + sandboxes.mode() + " does not keep conversations apart. For callers that you"
                        + " do not trust, use --sandbox=image:IMAGE.");
            }
            if (!address.getAddress().isLoopbackAddress()) {
                Streams.say(
                        "warning: other machines can connect, and tokens travel as plain HTTP. Put a TLS proxy in front.");
            }
            Streams.say("Listening on " + server.uri() + " with " + sandboxes.mode() + ". The token is in "
                    + (token.isPresent() ? "MIKAN_API_TOKEN" : ApiServer.tokenFile(sandboxes.stateDirectory())) + ".");
            if (e2b) {
                Streams.say("For E2B's SDKs, set E2B_API_URL=" + server.uri() + "/e2b and E2B_SANDBOX_URL="
                        + server.uri() + "/e2b/envd. E2B_API_KEY is in "
                        + E2bHandler.keyFile(sandboxes.stateDirectory()) + ".");
            }
            stop.join();
            Streams.say("Shutting down.");
        }
        return 0;
    }

    private InetSocketAddress address() {
        Matcher parts = ADDRESS.matcher(listen);
        if (!parts.matches() || Integer.parseInt(parts.group(3)) > 65_535) {
            throw Arguments.wrong(spec, "--listen needs HOST:PORT, such as 127.0.0.1:8181 or [::1]:8181.");
        }
        String host = Objects.requireNonNullElse(parts.group(1), Objects.requireNonNullElse(parts.group(2), ""));
        var address = new InetSocketAddress(host.isEmpty() ? "127.0.0.1" : host, Integer.parseInt(parts.group(3)));
        if (address.isUnresolved()) {
            throw Arguments.wrong(
                    spec, "--listen names the unknown host " + host + ". Use an address such as 127.0.0.1.");
        }
        return address;
    }

    private PreviewOrigins previewOrigins() {
        String template = previewUrl;
        return template == null
                ? PreviewOrigins.LOCALHOST
                : Arguments.checked(spec, () -> PreviewOrigins.parse(template));
    }

    private Set<String> origins() {
        var checked = new HashSet<String>();
        for (String origin : origins) {
            String plain = origin.toLowerCase(Locale.ROOT).replaceFirst("/$", "");
            if (!ORIGIN.matcher(plain).matches()) {
                throw Arguments.wrong(
                        spec, "--allow-origin needs a scheme and a host, such as https://bot.example.com.");
            }
            checked.add(plain);
        }
        return checked;
    }
}
