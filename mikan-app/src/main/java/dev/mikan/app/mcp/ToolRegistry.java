package dev.mikan.app.mcp;

import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.SecretMask;
import dev.mikan.app.wire.RequestFields;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.util.Text;
import io.modelcontextprotocol.modern.McpSchema.CallToolOutcome;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.Tool;
import io.modelcontextprotocol.modern.server.McpAsyncNotifier;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.feature.McpAsyncTool;
import io.modelcontextprotocol.modern.server.feature.McpAsyncToolRepository;
import io.modelcontextprotocol.modern.server.feature.ToolsPage;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Joins the definitions in {@code tools.json} to their handlers, and gives each call cancellation and progress. */
final class ToolRegistry implements McpAsyncToolRepository {
    private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(1);

    private final Map<String, McpAsyncTool> tools = new LinkedHashMap<>();
    private final BiConsumer<String, String> onCall;

    ToolRegistry(Sandboxes sandboxes, BiConsumer<String, String> onCall) {
        this.onCall = onCall;
        Map<String, ToolCall.Handler> handlers = Map.of(
                "bash", new BashTool(sandboxes),
                "read", new ReadTool(),
                "write", WriteTools::write,
                "edit", WriteTools::edit,
                "job", new JobTool(sandboxes.stateDirectory()),
                "sandbox", new SandboxTool(sandboxes));
        for (Tool definition :
                WireJson.MAPPER.readValue(ToolRegistry.class.getResourceAsStream("tools.json"), Tool[].class)) {
            tools.put(definition.name(), tool(definition, requireNonNull(handlers.get(definition.name()))));
        }
    }

    @Override
    public Mono<ToolsPage> list(McpRequestContext context, @Nullable String cursor) {
        return Mono.just(ToolsPage.of(
                tools.values().stream().map(McpAsyncTool::definition).toList()));
    }

    @Override
    public Mono<McpAsyncTool> find(McpRequestContext context, String name) {
        return Mono.justOrEmpty(tools.get(name));
    }

    private McpAsyncTool tool(Tool definition, ToolCall.Handler handler) {
        List<String> parameters = ((Map<?, ?>)
                        requireNonNull(definition.inputSchema().get("properties")))
                .keySet().stream().map(Object::toString).toList();
        return McpAsyncTool.of(definition, (context, request) -> {
            var progress = new AtomicReference<Supplier<String>>(() -> "");
            Map<String, Object> arguments = Objects.requireNonNullElse(request.arguments(), Map.of());
            Mono<CallToolOutcome> result = onOwnThread(definition.name(), () -> {
                Sandbox sandbox = SandboxBinding.sandboxOf(context);
                UnaryOperator<String> masking = text -> text;
                try {
                    SecretMask mask = sandbox.vault().mask();
                    masking = mask::apply;
                    return handler.handle(new ToolCall(
                            sandbox,
                            new RequestFields(arguments, parameters),
                            SandboxBinding.contentOf(context),
                            mask,
                            progress::set));
                } catch (MikanException e) {
                    return ToolCall.reply(Text.wholeLine(masking.apply(String.valueOf(e.getMessage()))), true);
                }
            });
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
