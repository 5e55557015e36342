package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.app.wire.SpooledText;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.util.Hex;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson3.JacksonMcpJsonMapper;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator.ValidationResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.McpSchema.CacheScope;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.server.HmacRequestStateCodec;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import io.modelcontextprotocol.modern.server.feature.ToolsFeature;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Serves the tools to any number of clients. The transport decides which sandbox a client gets; the client cannot. */
public final class McpService {
    /** Where a call of {@code write} has the file's content, which is spooled and never held as a string. */
    public static final String CONTENT = "/params/arguments/content";

    static final McpJsonMapper MAPPER = new JacksonMcpJsonMapper(WireJson.MAPPER);

    static final String INSTRUCTIONS = "These tools act in one sandbox, which belongs to this conversation. Files stay"
            + " between calls. Credentials that the user stored are already there, as environment variables and files;"
            + " their values are masked in what you see.";

    /** How long a client is sure to wait for a reply. Many give up after 60 s, and some do not say so. */
    private static final Duration PATIENCE = Duration.ofSeconds(58);

    private final Path state;
    private final Implementation identity;
    private final McpServer server;
    private final Set<ConversationId> warming = ConcurrentHashMap.newKeySet();

    /**
     * Makes the service.
     *
     * @param onCall is told each finished call's tool, and whether it was {@code ok}, an {@code error} or
     *     {@code cancelled}
     */
    public McpService(Sandboxes sandboxes, String version, BiConsumer<String, String> onCall) {
        this(sandboxes, version, onCall, PATIENCE);
    }

    McpService(Sandboxes sandboxes, String version, BiConsumer<String, String> onCall, Duration patience) {
        state = sandboxes.stateDirectory();
        identity = Implementation.builder("mikan", version).build();
        server = McpServer.builder()
                .serverInfo(identity)
                .instructions(INSTRUCTIONS)
                .jsonMapper(MAPPER)
                // No tool keeps state between requests, but the SDK warns when it has no key to seal it with.
                .requestStateCodec(HmacRequestStateCodec.builder()
                        .key(Hex.random(32).getBytes(UTF_8))
                        .jsonMapper(MAPPER)
                        .build())
                // The tools check their own arguments, in words that a model can act on.
                .feature(ToolsFeature.ofAsync(
                        new ToolRegistry(onCall, patience),
                        MAPPER,
                        (schema, arguments) -> ValidationResponse.asValid(""),
                        0,
                        CacheScope.PRIVATE))
                .build();
    }

    /** Takes the argument at {@link #CONTENT} while a request is parsed. Close it when the request has ended. */
    public SpooledText newContent() {
        return new SpooledText(state, "The content is not valid Unicode. Write binary data with bash and base64 -d.");
    }

    /**
     * Handles a request of any protocol revision in this sandbox. The messages are any progress notifications, then the
     * response. Cancelling the subscription cancels the call.
     */
    public Flux<JSONRPCMessage> handle(Sandbox sandbox, JSONRPCRequest request, SpooledText content) {
        return Mono.defer(() ->
                        new SandboxBinding(server, identity, sandbox, content, () -> warm(sandbox)).handle(request))
                .flatMapMany(McpService::messages)
                .onErrorReturn(McpMessage.error(request.id(), McpMessage.INTERNAL_ERROR, "mikan failed."));
    }

    /** Serves one client on a pair of streams. The result completes when {@code in} ends, which cancels its calls. */
    public CompletableFuture<?> serve(Sandbox sandbox, InputStream in, OutputStream out) {
        // Warm it now, because a stateless client may send a call as its first request.
        warm(sandbox);
        return CompletableFuture.runAsync(
                () -> new StdioTransport(this, sandbox, out).run(in),
                Thread.ofPlatform().daemon()::start);
    }

    private static Flux<JSONRPCMessage> messages(McpTransportResponse reply) {
        return switch (reply) {
            case McpTransportResponse.Streaming stream -> stream.messages();
            case McpTransportResponse.Result result -> Flux.just(result.response());
            default -> Flux.just(((McpTransportResponse.Error) reply).response());
        };
    }

    private void warm(Sandbox sandbox) {
        if (warming.add(sandbox.id())) {
            Thread.startVirtualThread(() -> {
                try {
                    sandbox.warm();
                } catch (MikanException e) {
                    // The first call will fail the same way, and report it to the model.
                    System.getLogger(McpService.class.getName()).log(Level.DEBUG, e.getMessage());
                } finally {
                    warming.remove(sandbox.id());
                }
            });
        }
    }
}
