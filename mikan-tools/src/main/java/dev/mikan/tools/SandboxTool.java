package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.internal.util.Text;
import java.util.Locale;
import java.util.Optional;
import java.util.StringJoiner;

/** The tool {@code sandbox}. */
final class SandboxTool implements ToolCall.Handler {
    @Override
    public ToolResult handle(ToolCall call) {
        var unused = call.arguments().requiredText("action");
        boolean set = call.arguments().choice("action", "status", "set").equals("set");
        Optional<String> cpus = call.arguments().quantity("cpus");
        Optional<String> memory = call.arguments().quantity("memory");
        if (set != (cpus.isPresent() || memory.isPresent())) {
            throw new MikanException(
                    Kind.INVALID,
                    set
                            ? "Nothing to set. Give cpus, memory or both, such as memory \"2g\"."
                            : "The action status changes nothing. To change cpus or memory, use the action set.");
        }
        if (set) {
            Limits limits = call.sandbox()
                    .setLimits(cpus.orElse(null), memory.orElse(null))
                    .limits();
            return call.done("The limits are now " + limits + ", until the sandbox stops.");
        }
        return call.done(status(call.sandbox()));
    }

    private String status(Sandbox sandbox) {
        SandboxStatus status = sandbox.status();
        var lines = new StringJoiner("\n");
        lines.add("Mode: " + sandbox.config().mode());
        lines.add("State: " + status.state().label()
                + (status.state() == SandboxStatus.State.RUNNING ? "" : " (the next command starts it)"));
        lines.add("Working directory: " + Text.name(sandbox.workingDirectory()));
        if (sandbox.config().capabilities().contains(Capability.LIMITS)) {
            lines.add("Limits: " + status.limits() + (status.boosted() ? " (boosted)" : ""));
            sandbox.usage()
                    .ifPresent(usage -> lines.add(String.format(
                            Locale.ROOT,
                            "In use: %.2f CPU, %s memory",
                            usage.cpus(),
                            Limits.formatMemory(usage.memoryBytes()))));
        } else {
            lines.add("Limits: this mode has none, and none can be set");
        }
        lines.add("Default timeout: " + sandbox.config().timeout().toSeconds() + " s");
        return lines.toString();
    }
}
