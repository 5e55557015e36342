package dev.mikan.app.mcp;

import static dev.mikan.app.mcp.McpMessage.INVALID_REQUEST;
import static dev.mikan.app.mcp.McpMessage.PARSE_ERROR;
import static dev.mikan.app.mcp.McpMessage.error;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.app.wire.MemoryBudget;
import dev.mikan.app.wire.MemoryBudget.Reservation;
import dev.mikan.app.wire.SpooledText;
import dev.mikan.app.wire.WireJson;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.McpStdio;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;

/**
 * MCP on a pair of streams, one message a line. The SDK's transport is not used, because it holds several copies of a
 * line in memory, and drops a line that is too long without an answer.
 */
final class StdioTransport {
    private static final System.Logger LOG = System.getLogger(StdioTransport.class.getName());

    private final McpService service;
    private final Sandbox sandbox;
    private final OutputStream out;
    private final MemoryBudget budget = new MemoryBudget(Runtime.getRuntime().maxMemory());
    private final Map<Object, Disposable> inFlight = new ConcurrentHashMap<>();

    /** Writes on its own thread, so that a client that is not reading cannot stop a cancellation from being read. */
    private final ExecutorService writer =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().factory());

    StdioTransport(McpService service, Sandbox sandbox, OutputStream out) {
        this.service = service;
        this.sandbox = sandbox;
        this.out = out;
    }

    /** Serves until the input ends. Then it cancels the calls in flight, and sends the replies that are ready. */
    void run(InputStream in) {
        var buffered = new BufferedInputStream(in);
        try {
            LineInput line;
            do {
                line = new LineInput(buffered);
                receive(line);
            } while (!line.isLast());
        } catch (IOException e) {
            LOG.log(Level.WARNING, "Could not read from the MCP client", e);
        } finally {
            inFlight.values().forEach(Disposable::dispose);
            writer.close();
        }
    }

    private void receive(LineInput line) throws IOException {
        SpooledText content = service.newContent();
        Reservation memory = budget.newReservation(sandbox.id());
        Disposable resources = Disposables.composite(content::close, memory::close);
        switch (parse(line, content, memory)) {
            case McpMessage.RpcRequest call -> {
                start(call.request(), content, resources);
                return;
            }
            case McpMessage.Cancellation cancellation ->
                inFlight.getOrDefault(cancellation.idKey(), Disposables.disposed())
                        .dispose();
            case McpMessage.Malformed malformed -> send(malformed.response());
            case McpMessage.Notification ignored -> {}
        }
        resources.dispose();
    }

    private McpMessage parse(LineInput line, SpooledText content, Reservation memory) throws IOException {
        Object id = null;
        McpMessage message;
        try {
            Map<String, @Nullable Object> json = WireJson.readObject(line, memory, Map.of(McpService.CONTENT, content));
            boolean isResponse =
                    !json.containsKey("method") && (json.containsKey("result") || json.containsKey("error"));
            message = isResponse ? new McpMessage.Notification() : McpMessage.of(json);
            if (message instanceof McpMessage.RpcRequest call) {
                id = call.request().id();
                memory.check();
            }
        } catch (MikanException e) {
            int code = e.kind() == MikanException.Kind.INVALID ? PARSE_ERROR : INVALID_REQUEST;
            message = new McpMessage.Malformed(error(id, code, String.valueOf(e.getMessage())));
        }
        line.skipRest();
        if (line.isTooLong()) {
            return new McpMessage.Malformed(error(
                    id, INVALID_REQUEST, String.valueOf(WireJson.tooLarge().getMessage())));
        }
        return line.isBlank() ? new McpMessage.Notification() : message;
    }

    private void start(JSONRPCRequest request, SpooledText content, Disposable resources) {
        Object key = McpStdio.idKey(request.id());
        Disposable.Swap call = Disposables.swap();
        if (inFlight.putIfAbsent(key, call) != null) {
            // An error under this id would be taken for the first request's response.
            LOG.log(Level.WARNING, "Ignoring an MCP request whose id is still in use");
            resources.dispose();
            return;
        }
        Runnable release = () -> {
            inFlight.remove(key, call);
            resources.dispose();
        };
        call.update(
                service.handle(sandbox, request, content).doOnCancel(release).subscribe(message -> {
                    // Release before the response is sent, because the client may then reuse the id and the memory.
                    if (message instanceof JSONRPCResponse) {
                        release.run();
                    }
                    send(message);
                }));
    }

    private void send(JSONRPCMessage message) {
        writer.execute(() -> {
            try {
                out.write(McpStdio.encodeLine(McpService.MAPPER, message));
                out.flush();
            } catch (IOException e) {
                LOG.log(Level.DEBUG, "The MCP client has gone", e);
            }
        });
    }
}
