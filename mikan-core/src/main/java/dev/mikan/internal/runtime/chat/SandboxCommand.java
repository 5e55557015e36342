package dev.mikan.internal.runtime.chat;

import dev.mikan.Capability;
import dev.mikan.ChatMessage;
import dev.mikan.Limits;
import dev.mikan.Preview;
import dev.mikan.Previews;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Snapshots;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.SnapshotText;
import dev.mikan.spi.Network;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Supplier;

/** {@code /pi-sandbox} and its subcommands. */
public final class SandboxCommand {
    private final String mode;
    private final Set<Capability> capabilities;
    private final Supplier<Settings> settings;

    public SandboxCommand(String mode, Set<Capability> capabilities, Supplier<Settings> settings) {
        this.mode = mode;
        this.capabilities = capabilities;
        this.settings = settings;
    }

    String handle(Sandbox sandbox, List<String> arguments, ChatMessage message) {
        String verb = arguments.isEmpty() ? "" : arguments.getFirst().toLowerCase(Locale.ROOT);
        if (verb.equals("allow") || verb.equals("disallow")) {
            return AllowCommand.handle(sandbox.egress(), verb, arguments.subList(1, arguments.size()), message);
        }
        if (verb.equals("preview")) {
            return preview(sandbox, arguments.subList(1, arguments.size()));
        }
        if (verb.equals("template")) {
            return template(sandbox, arguments.subList(1, arguments.size()), message);
        }
        if (verb.equals("snapshot") && arguments.size() <= 2) {
            Snapshots snapshots = sandbox.snapshots();
            return SnapshotText.created(
                    arguments.size() == 1 ? snapshots.create() : snapshots.create(arguments.getLast()));
        }
        if (verb.equals("restore")) {
            return arguments.size() == 2
                    ? SnapshotText.restored(
                            arguments.getLast(), sandbox.snapshots().restore(arguments.getLast()))
                    : "Name one snapshot, as in /pi-sandbox restore snapshot-1. /pi-sandbox snapshots lists them.";
        }
        return switch (String.join(" ", arguments).toLowerCase(Locale.ROOT)) {
            case "", "status" -> describe(sandbox);
            case "snapshots" -> SnapshotText.list(sandbox.snapshots().list());
            case "boost" -> boost(sandbox);
            case "private" -> mount(sandbox, WorkspaceMount.PRIVATE);
            case "full" ->
                message.isAdmin()
                        ? mount(sandbox, WorkspaceMount.FULL)
                        : "Only an administrator can use /pi-sandbox full, because it shows every conversation's files.";
            default ->
                "Use /pi-sandbox, alone or with boost, private, full, preview PORT, allow HOST, disallow HOST, snapshot [NAME], snapshots, restore NAME or template NAME.";
        };
    }

    private String describe(Sandbox sandbox) {
        SandboxStatus status = sandbox.status();
        Settings now = settings.get();
        var lines = new StringJoiner("\n")
                .add("Sandbox: " + mode + ", " + status.state().label());
        sandbox.template()
                .ifPresent(name -> lines.add("Template: " + name
                        + (now.template().isPresent() ? "" : ", which is gone from the settings, so nothing runs")));
        if (capabilities.contains(Capability.LIMITS)) {
            lines.add((status.state() == SandboxStatus.State.RUNNING ? "Limits: " : "Limits at the next start: ")
                            + status.limits())
                    .add("Boosted: " + (status.boosted() ? "yes, until the sandbox stops" : "no"))
                    .add("Defaults: " + now.limits())
                    .add("Boost: "
                            + (now.boost().equals(Limits.NONE)
                                    ? "not configured"
                                    : now.boost().or(now.limits())));
        } else {
            lines.add("Limits: none; they need image: or kubernetes:, or local with a cgroup");
        }
        if (capabilities.contains(Capability.WORKSPACE_MOUNT)) {
            lines.add("Workspace mount: " + status.mount().label());
        }
        if (now.network() == Network.FILTERED) {
            AllowCommand.describe(sandbox.egress()).forEach(lines::add);
        }
        return lines.toString();
    }

    private String boost(Sandbox sandbox) {
        Limits limits = sandbox.boost().limits();
        boolean capped = settings.get().boost().cpus().orElse(0) > limits.cpus().orElse(Double.MAX_VALUE);
        return "Boosted to " + limits + ", until the sandbox stops."
                + (capped ? " The CPUs are capped at all that the engine has." : "");
    }

    /** An administrator of a chat is not the operator of the host, so the host's own ports stay closed to all. */
    private static String preview(Sandbox sandbox, List<String> arguments) {
        if (arguments.size() != 1 || !arguments.getFirst().matches("[0-9]{1,5}")) {
            return "Name one port, such as /pi-sandbox preview 3000.";
        }
        Preview preview = sandbox.previews().create(Integer.parseInt(arguments.getFirst()), Previews.DEFAULT_LIFETIME);
        return preview.url().orElseThrow() + "\nFor an hour, anyone with this link can use port " + preview.port()
                + " of the sandbox.";
    }

    private static String template(Sandbox sandbox, List<String> arguments, ChatMessage message) {
        if (!message.isAdmin()) {
            return "Only an administrator can use /pi-sandbox template, because it decides this conversation's limits and network.";
        }
        if (arguments.size() != 1) {
            return "Name one template, as in /pi-sandbox template data.";
        }
        sandbox.setTemplate(arguments.getFirst());
        return "The template is " + arguments.getFirst() + " from the next command on. If that takes a new sandbox, the"
                + " directory and the home are kept.";
    }

    private static String mount(Sandbox sandbox, WorkspaceMount mount) {
        sandbox.setMount(mount);
        return "The workspace mount is " + mount.label()
                + " from the next command on, once no other command or job is running. "
                + (mount == WorkspaceMount.FULL
                        ? "This conversation then sees the whole workspace."
                        : "This conversation then sees its own directory, MEMORY.md, skills and events.");
    }
}
