package dev.mikan.app.cli;

import dev.mikan.Sandboxes;
import dev.mikan.app.mcp.McpService;
import dev.mikan.app.preview.LoopbackPreviews;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code mikan mcp}. */
@CommandLine.Command(
        name = "mcp",
        description = "Serve MCP on stdin and stdout, for one conversation.",
        customSynopsis = "mikan mcp [OPTIONS] WORKSPACE")
@SuppressWarnings("NullAway.Init")
final class McpCommand implements Callable<Integer> {
    @Mixin
    private SandboxOptions options;

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Override
    public Integer call() {
        // Stdout carries the protocol, and one stray line would break it.
        System.setOut(System.err);
        LibraryLogs.install();
        try (var previews = new LoopbackPreviews(options.conversation(), () -> {});
                Sandboxes sandboxes = options.builder()
                        .spares(false)
                        .workspace(workspace)
                        .previewLinks(previews)
                        .open()) {
            previews.serve(sandboxes);
            CompletableFuture<?> session = new McpService(sandboxes, Version.number(), (tool, result) -> {})
                    .serve(sandboxes.conversation(options.conversation()), System.in, Streams.OUT);
            Shutdown.onSignal(() -> {
                session.complete(null);
                return true;
            });
            session.join();
        }
        return 0;
    }
}
