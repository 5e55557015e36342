package dev.mikan.app.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.PreviewTarget;
import dev.mikan.Sandboxes;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.preview.PreviewOrigins;
import dev.mikan.app.wire.MemoryBudget;
import dev.mikan.app.wire.OwnTokens;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Answers the requests under {@code /e2b}: it checks the key or the sandbox's token, and finds the route. */
public final class E2bHandler extends Handler.Abstract {
    private static final String PLATFORM = "/e2b";
    private static final String ENVD = "/e2b/envd";

    /** The SDKs leave the prefix out of the links that they sign. */
    private static final String SIGNED_FILES = "/files";

    private static final Pattern PREVIEW = Pattern.compile("([1-9]\\d{0,4})-([0-9a-f]{32})");
    private static final Duration CUT_TIMEOUT = Duration.ofSeconds(5);

    private final MemoryBudget budget;
    private final Runnable unlock;
    private final String key;
    private final E2bSandboxes sandboxes;
    private final PlatformRoutes platform;
    private final Map<String, EnvdRoute> envd = new HashMap<>();
    private final LifetimeTimer timer;
    private final CallsInFlight calls = new CallsInFlight(Integer.MAX_VALUE);

    /** Reads the stored sandboxes, and starts to watch their lifetimes. It needs a mode that manages its sandboxes. */
    public E2bHandler(Sandboxes library, PreviewOrigins previews, MemoryBudget budget) {
        if (!library.capabilities().contains(Capability.LIFECYCLE)) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "--e2b needs a mode that makes and removes sandboxes, and " + library.mode()
                            + " does not. Use local, image: or kubernetes:.");
        }
        Path state = library.stateDirectory();
        this.budget = budget;
        this.key = readKey(keyFile(state));
        this.unlock = StateDirectory.open(state, Optional.empty())
                .tryTakeRole("e2b")
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.CONFLICT,
                        "Another mikan serves E2B's API from " + state + ". Stop it, or choose another --state-dir."));
        this.sandboxes = new E2bSandboxes(library);
        this.platform = new PlatformRoutes(sandboxes, previews);
        envd.put("GET /health", (call, sandbox) -> call.replyEmpty());
        envd.putAll(ProcessRoutes.routes());
        envd.putAll(FilesystemRoutes.routes());
        envd.putAll(WatchRoutes.routes());
        envd.putAll(TransferRoutes.routes());
        timer = new LifetimeTimer(sandboxes);
        timer.start();
    }

    /** Where the key is kept. */
    public static Path keyFile(Path stateDirectory) {
        return stateDirectory.resolve("e2b-key");
    }

    /** Some releases of the SDKs take only this form. */
    private static String readKey(Path file) {
        String key = OwnTokens.readOrCreate(file, "e2b_" + Hex.random(20));
        OwnTokens.checkSendable(key, file.toString());
        return key;
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        String path = requireNonNullElse(request.getHttpURI().getPath(), "");
        if (!path.startsWith(PLATFORM + "/") && !path.equals(SIGNED_FILES)) {
            return false;
        }
        // Ignore the idle timeout, because a command may be silent for longer. A stalled read or write still times out.
        request.addIdleTimeoutListener(timeout -> false);
        // What a sandbox wrote must never be cached, or be rendered by a browser as a page.
        response.getHeaders().put("Cache-Control", "no-store").put("X-Content-Type-Options", "nosniff");
        try {
            answer(new Call(request, response, budget), path);
            callback.succeeded();
        } catch (IOException | RuntimeException e) {
            // Close the connection, so that the client cannot mistake a partial body for a complete one.
            request.getConnectionMetaData().getConnection().getEndPoint().close();
            callback.failed(new EofException("A request to E2B's API was cut"));
        }
        return true;
    }

    private void answer(Call call, String path) throws IOException {
        try {
            if (!calls.tryEnter(call)) {
                throw E2bError.shuttingDown();
            }
            route(call, path);
        } catch (IOException | RuntimeException e) {
            call.fail(e, path.startsWith(ENVD + "/process.") || path.startsWith(ENVD + "/filesystem."));
        } finally {
            calls.leave(call);
            call.close();
        }
    }

    private void route(Call call, String path) throws IOException {
        if (path.equals(SIGNED_FILES)) {
            serveEnvd(call, SignedLinks.find(call, sandboxes), path);
        } else if (path.startsWith(ENVD + "/")) {
            E2bSandbox sandbox = findAddressed(call).orElseThrow(E2bError::notRunning);
            if (!OwnTokens.isEqual(
                    call.header("X-Access-Token"), sandbox.record().token())) {
                throw new E2bError(
                        Code.UNAUTHENTICATED, "The access token is not this sandbox's. Connect to it again.");
            }
            serveEnvd(call, sandbox, path.substring(ENVD.length()));
        } else if (OwnTokens.isEqual(call.header("X-API-Key"), key)) {
            platform.serve(call, path.substring(PLATFORM.length()));
        } else {
            throw new E2bError(
                    Code.UNAUTHENTICATED,
                    "Set E2B_API_KEY to the content of the file e2b-key in mikan's state directory.");
        }
    }

    /** With a request for a file, earlier SDKs send only the token. */
    private Optional<E2bSandbox> findAddressed(Call call) {
        String id = call.header("E2b-Sandbox-Id");
        return id.isEmpty()
                ? sandboxes.findByToken(token -> OwnTokens.isEqual(call.header("X-Access-Token"), token))
                : sandboxes.find(id);
    }

    private void serveEnvd(Call call, E2bSandbox sandbox, String path) throws IOException {
        EnvdRoute route = envd.get(call.method() + " " + path);
        if (route == null) {
            throw E2bError.lacks(
                    "the call " + Text.quoted(call.method() + " " + path), "docs/guides/e2b.md lists what works.");
        }
        sandbox.enterRunning(call);
        try {
            call.chargeTo(sandbox.sandbox().id());
            sandbox.user().check(call);
            route.serve(call, sandbox);
        } finally {
            sandbox.leave(call);
        }
    }

    /** Where a host of the form {@code PORT-ID} leads, which is what the SDKs' {@code getHost} gives. */
    public Optional<PreviewTarget> findPreview(String label, HttpFields headers) {
        Matcher parts = PREVIEW.matcher(label);
        if (!parts.matches() || Integer.parseInt(parts.group(1)) > 65_535) {
            return Optional.empty();
        }
        String offered = requireNonNullElse(headers.get("E2B-Traffic-Access-Token"), "");
        return sandboxes
                .find(parts.group(2))
                .filter(found -> found.record().spec().publicTraffic()
                        || OwnTokens.isEqual(offered, found.record().trafficToken()))
                .map(found -> found.sandbox().previews().target(Integer.parseInt(parts.group(1))));
    }

    /** Refuses new requests, lets those in flight end within the grace, and cuts the rest. The sandboxes stay. */
    public void shutDown(Duration grace) {
        calls.setRefusing(true);
        calls.awaitNone(grace);
        calls.cutAll(E2bError.shuttingDown());
        calls.awaitNone(CUT_TIMEOUT);
        timer.close();
        unlock.run();
    }
}
