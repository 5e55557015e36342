package dev.mikan.app.mcp;

import static java.util.Objects.requireNonNull;

import dev.mikan.app.wire.WireJson;
import dev.mikan.tools.AgentTools;
import dev.mikan.tools.ToolDefinition;
import dev.mikan.tools.ToolResult;
import io.modelcontextprotocol.modern.McpSchema.CallToolOutcome;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.ImageContent;
import io.modelcontextprotocol.modern.McpSchema.TextContent;
import io.modelcontextprotocol.modern.McpSchema.Tool;
import io.modelcontextprotocol.modern.server.McpAsyncNotifier;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.feature.McpAsyncTool;
import io.modelcontextprotocol.modern.server.feature.McpAsyncToolRepository;
import io.modelcontextprotocol.modern.server.feature.ToolsPage;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Serves {@link AgentTools} to the MCP SDK, and gives each call cancellation and progress. */
final class ToolRegistry implements McpAsyncToolRepository {
    private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(1);

    private final Map<String, McpAsyncTool> tools = new HashMap<>();
    private final BiConsumer<String, String> onCall;
    private final Duration patience;

    ToolRegistry(BiConsumer<String, String> onCall, Duration patience) {
        this.patience = patience;
        this.onCall = onCall;
        AgentTools.generalDefinitions().forEach(definition -> tools.put(definition.name(), tool(forMcp(definition))));
    }

    @Override
    public Mono<ToolsPage> list(McpRequestContext context, @Nullable String cursor) {
        return Mono.fromFuture(CompletableFuture.supplyAsync(
                () -> ToolsPage.of(AgentTools.of(SandboxBinding.sandboxOf(context)).definitions().stream()
                        .map(ToolRegistry::forMcp)
                        .toList()),
                Thread::startVirtualThread));
    }

    @Override
    public Mono<McpAsyncTool> find(McpRequestContext context, String name) {
        return Mono.justOrEmpty(tools.get(name));
    }

    private static Tool forMcp(ToolDefinition definition) {
        return WireJson.MAPPER.convertValue(definition, Tool.class);
    }

    private static CallToolResult forMcp(ToolResult result) {
        var reply = CallToolResult.builder().isError(result.isError());
        result.picture()
                .ifPresent(picture -> reply.addContent(ImageContent.builder(picture.base64(), picture.mimeType())
                        .build()));
        if (!result.text().isEmpty()) {
            reply.addContent(TextContent.builder(result.text()).build());
        }
        return reply.build();
    }

    private McpAsyncTool tool(Tool definition) {
        return McpAsyncTool.of(definition, (context, request) -> {
            var progress = new AtomicReference<Supplier<String>>(() -> "");
            var arguments = new HashMap<String, Object>(Objects.requireNonNullElse(request.arguments(), Map.of()));
            // The parser has spooled the string, and left an empty one in its place.
            arguments.replace("content", "", SandboxBinding.contentOf(context));
            AgentTools sandboxTools = AgentTools.of(SandboxBinding.sandboxOf(context));
            Mono<CallToolOutcome> result = onOwnThread(
                    definition.name(),
                    () -> forMcp(sandboxTools.call(definition.name(), arguments, progress::set, patience)));
            return context.progressToken() == null
                    ? result.map(McpAsyncResponse::result)
                    : Mono.just(McpAsyncResponse.streaming(notifier ->
                            Mono.using(() -> report(notifier, progress), ticks -> result, Disposable::dispose)));
        });
    }

    private Mono<CallToolOutcome> onOwnThread(String tool, Callable<CallToolResult> work) {
        return Mono.create(sink -> {
            var cancelled = new AtomicBoolean();
            Thread thread = Thread.startVirtualThread(() -> {
                try {
                    CallToolResult result = work.call();
                    onCall.accept(tool, cancelled.get() ? "cancelled" : result.isError() ? "error" : "ok");
                    sink.success(result);
                } catch (Throwable e) {
                    onCall.accept(tool, cancelled.get() ? "cancelled" : "error");
                    if (!cancelled.get()) {
                        sink.error(e);
                    }
                }
            });
            sink.onCancel(() -> {
                cancelled.set(true);
                thread.interrupt();
            });
        });
    }

    /** Reports the seconds that have passed, which also keeps a client from giving up on a long call. */
    private static Disposable report(McpAsyncNotifier notifier, AtomicReference<Supplier<String>> progress) {
        return Flux.interval(PROGRESS_INTERVAL)
                .onBackpressureDrop()
                .concatMap(tick -> {
                    String line = requireNonNull(progress.get()).get();
                    long seconds = (tick + 1) * PROGRESS_INTERVAL.toSeconds();
                    return notifier.progress(
                            (double) seconds, null, line.isEmpty() ? "Running for " + seconds + " s" : line);
                })
                .subscribe();
    }
}
