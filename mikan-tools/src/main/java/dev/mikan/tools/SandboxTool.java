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
import java.util.OptionalLong;
import java.util.StringJoiner;

/** The tool {@code sandbox}. */
final class SandboxTool implements ToolCall.Handler {
    private static final String NO_LIMITS = "This sandbox has no CPU or memory limits that can be set.";

    @Override
    public ToolDefinition describe(ToolDefinition general, Sandbox sandbox) {
        String limits = hasLimits(sandbox)
                ? general.description().replace(SnapshotActions.DESCRIPTION, "")
                : "Show the sandbox's mode, working directory and default timeout, with 'status'. " + NO_LIMITS;
        return general.withDescription(limits
                + (ToolCall.mayHave(sandbox, Capability.SNAPSHOTS)
                        ? SnapshotActions.DESCRIPTION
                        : " " + SnapshotActions.NONE));
    }

    /** What a model can do about a lack of memory here. */
    static String memoryAdvice(Sandbox sandbox) {
        String useLess = "Use less memory, as with fewer parallel workers or smaller batches";
        if (!hasLimits(sandbox)) {
            return useLess + ". The limit cannot be changed from here.";
        }
        try {
            OptionalLong now = sandbox.status().limits().memoryBytes();
            OptionalLong most = sandbox.config().maxLimits().memoryBytes();
            if (now.isEmpty()) {
                return useLess + ". The sandbox has no limit of its own to raise.";
            }
            String limit = "The limit is " + Limits.formatMemory(now.getAsLong());
            if (now.getAsLong() >= most.orElse(Long.MAX_VALUE)) {
                return limit + ", the most that the operator allows. " + useLess
                        + ", or ask the user to change the setting sandbox.max.memory.";
            }
            String next = Limits.formatMemory(Math.min(2 * now.getAsLong(), most.orElse(Long.MAX_VALUE)));
            return limit + ". Use less memory, or raise it with sandbox {\"action\": \"set\", \"memory\": \"" + next
                    + "\"}" + (most.isPresent() ? ", up to " + Limits.formatMemory(most.getAsLong()) + "," : "")
                    + " and run it again.";
        } catch (MikanException e) {
            // The command's result must not be lost because the engine does not answer.
            return useLess + ".";
        }
    }

    private static boolean hasLimits(Sandbox sandbox) {
        return sandbox.config().capabilities().contains(Capability.LIMITS);
    }

    @Override
    public ToolResult handle(ToolCall call) {
        Optional<String> cpus = call.arguments().quantity("cpus");
        Optional<String> memory = call.arguments().quantity("memory");
        String action = call.arguments().has("action")
                ? call.arguments().choice("action", "status", "set", "snapshot", "snapshots", "restore")
                : cpus.isPresent() || memory.isPresent() ? "set" : "status";
        boolean set = action.equals("set");
        if (set && !hasLimits(call.sandbox())) {
            throw new MikanException(Kind.UNSUPPORTED, NO_LIMITS + " Work with what the machine has.");
        }
        if (set != (cpus.isPresent() || memory.isPresent())) {
            throw new MikanException(
                    Kind.INVALID,
                    set
                            ? "Nothing to set. Give cpus, memory or both, such as memory \"2g\"."
                            : "The action " + action
                                    + " changes no limit. To change cpus or memory, use the action set.");
        }
        if (set) {
            Limits limits = call.sandbox()
                    .setLimits(cpus.orElse(null), memory.orElse(null))
                    .limits();
            return call.done("The limits are now " + limits + ", until the sandbox stops.");
        }
        return action.equals("status") ? call.done(status(call.sandbox())) : SnapshotActions.handle(call, action);
    }

    private String status(Sandbox sandbox) {
        SandboxStatus status = sandbox.status();
        var lines = new StringJoiner("\n");
        lines.add("Mode: " + sandbox.config().mode());
        lines.add("State: " + status.state().label()
                + (status.state() == SandboxStatus.State.RUNNING ? "" : " (the next command starts it)"));
        sandbox.template().ifPresent(name -> lines.add("Template: " + name));
        lines.add("Working directory: " + Text.name(sandbox.workingDirectory()));
        if (hasLimits(sandbox)) {
            lines.add("Limits: " + status.limits() + (status.boosted() ? " (boosted)" : ""));
            lines.add("The most that can be set: " + sandbox.config().maxLimits());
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
        NetworkAdvice.status(sandbox).forEach(lines::add);
        return lines.toString();
    }
}
