package dev.mikan.tools;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SecretMask;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The tools {@code bash}, {@code read}, {@code write}, {@code edit}, {@code job}, {@code sandbox}, {@code terminal} and
 * {@code preview}, in one sandbox. It is cheap to make, and safe to use from many threads.
 *
 * {@snippet :
 * AgentTools tools = AgentTools.of(sandboxes.conversation("D123"));
 * ToolResult result = tools.call("bash", Map.of("command", "make test"));
 * }
 */
public final class AgentTools {
    private record Tool(ToolDefinition definition, ToolCall.Handler handler) {
        Tool(String name, ToolCall.Handler handler) {
            this(ToolDefinition.load(name), handler);
        }
    }

    private static final Tool TEXT_ONLY_READ = new Tool("read", new ReadTool(false));

    private static final List<Tool> TOOLS = List.of(
            new Tool("bash", new BashTool()),
            new Tool("read", new ReadTool(true)),
            new Tool("write", new WriteTool()),
            new Tool("edit", new EditTool()),
            new Tool("job", new JobTool()),
            new Tool("sandbox", new SandboxTool()),
            new Tool("terminal", new TerminalTool()),
            new Tool("preview", new PreviewTool()));

    private final Sandbox sandbox;
    private final boolean pictures;

    private AgentTools(Sandbox sandbox, boolean pictures) {
        this.sandbox = sandbox;
        this.pictures = pictures;
    }

    public static AgentTools of(Sandbox sandbox) {
        return new AgentTools(sandbox, true);
    }

    /** The same tools, for a framework or a model that takes only text from a tool. {@code read} then refuses pictures. */
    public AgentTools withoutPictures() {
        return new AgentTools(sandbox, false);
    }

    /** The tools as they are described for any sandbox. */
    public static List<ToolDefinition> generalDefinitions() {
        return TOOLS.stream().map(Tool::definition).toList();
    }

    /**
     * The tools as they are described for this sandbox, without those that its mode cannot serve. It starts the sandbox, to
     * see which shell that has.
     */
    public List<ToolDefinition> definitions() {
        return TOOLS.stream()
                .filter(tool -> tool.handler().isOffered(sandbox))
                .map(this::forThisModel)
                .map(tool -> tool.handler().describe(tool.definition(), sandbox))
                .toList();
    }

    /**
     * Runs a tool. A failed command, a refusal and a wrong argument are all results, for the model to read. An interrupt
     * cancels the call.
     */
    public ToolResult call(String name, Map<String, ? extends @Nullable Object> arguments) {
        return call(name, arguments, latestLine -> {});
    }

    /** Like {@link #call(String, Map)}, with the arguments as the JSON text that the model sent. */
    public ToolResult call(String name, String arguments) {
        return run(name, () -> ToolArguments.parse(arguments), latestLine -> {}, ChronoUnit.FOREVER.getDuration());
    }

    /**
     * Like {@link #call(String, Map)}.
     *
     * @param progress is given, when a command starts, a source of its latest line of output that any thread may ask
     */
    public ToolResult call(
            String name, Map<String, ? extends @Nullable Object> arguments, Consumer<Supplier<String>> progress) {
        return call(name, arguments, progress, ChronoUnit.FOREVER.getDuration());
    }

    /**
     * Like {@link #call(String, Map, Consumer)}, for a client that may stop listening without a word. If a command is
     * cancelled, or takes longer than {@code patience}, the conversation's next reply tells what became of it.
     */
    public ToolResult call(
            String name,
            Map<String, ? extends @Nullable Object> arguments,
            Consumer<Supplier<String>> progress,
            Duration patience) {
        return run(name, () -> arguments, progress, patience);
    }

    private ToolResult run(
            String name, Supplier<Map<?, ?>> given, Consumer<Supplier<String>> progress, Duration patience) {
        return UndeliveredReplies.tellAfter(
                sandbox, patience, () -> SnapshotActions.withWayOut(sandbox, handle(name, given, progress, patience)));
    }

    private ToolResult handle(
            String name, Supplier<Map<?, ?>> given, Consumer<Supplier<String>> progress, Duration patience) {
        UnaryOperator<String> masking = text -> text;
        try {
            SecretMask mask = sandbox.vault().mask();
            masking = mask::apply;
            Tool tool = forThisModel(find(name));
            var arguments = new ToolArguments(tool.definition(), given.get());
            return tool.handler()
                    .handle(new ToolCall(sandbox, arguments.fields(), arguments.content(), mask, progress, patience));
        } catch (MikanException e) {
            return ToolResult.of(Text.wholeLine(masking.apply(String.valueOf(e.getMessage()))), true);
        } catch (IOException e) {
            return ToolResult.of("mikan failed: " + masking.apply(Text.reason(e)) + ". Try again.", true);
        }
    }

    private Tool forThisModel(Tool tool) {
        return !pictures && tool.handler() instanceof ReadTool ? TEXT_ONLY_READ : tool;
    }

    private static Tool find(String name) {
        return TOOLS.stream()
                .filter(tool -> tool.definition().name().equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.INVALID,
                        "There is no tool " + Text.quoted(name) + ". Use one of "
                                + String.join(
                                        ", ",
                                        generalDefinitions().stream()
                                                .map(ToolDefinition::name)
                                                .toList()) + "."));
    }
}
