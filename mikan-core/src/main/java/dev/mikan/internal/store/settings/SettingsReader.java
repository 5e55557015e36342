package dev.mikan.internal.store.settings;

import dev.mikan.Limits;
import dev.mikan.WorkspaceMount;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;

/** Turns the text of a settings file into {@link Settings}. Every key is named here, once. */
final class SettingsReader {
    private static final String FLAG = "true or false";
    private static final String DURATION = "a time with its unit, up to a year, such as \"90s\", \"10m\" or \"2h\"";
    private static final String OBJECT_NAME = "[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?";

    private final Fields fields;
    private final String source;
    private final Consumer<String> warnings;

    private SettingsReader(Fields fields, String source, Consumer<String> warnings) {
        this.fields = fields;
        this.source = source;
        this.warnings = warnings;
    }

    static Settings read(String text, String source, Consumer<String> warnings) {
        var fields = new Fields(SandboxSection.read(text, source, warnings), source, "sandbox.");
        Settings settings = new SettingsReader(fields, source, warnings).settings(Settings.DEFAULTS);
        fields.warnOfUnknown(warnings);
        return settings;
    }

    private Settings settings(Settings defaults) {
        return new Settings(
                limits(""),
                limits("boost."),
                limits("max."),
                fields.scalar("idleTimeout", DURATION, Values::duration).orElse(defaults.idleTimeout()),
                fields.scalar("timeout", DURATION, Values::duration).orElse(defaults.timeout()),
                fields.scalar("maxRunning", "a whole number from 1 up, such as 200", Values::count)
                        .orElse(defaults.maxRunning()),
                fields.scalar("network", "\"bridge\" or \"none\"", Values.oneOf(Settings.Network.class))
                        .orElse(defaults.network()),
                fields.scalar(
                                "subnetPool",
                                "an IPv4 range from /8 to /29, written with its first address, such as \"10.213.0.0/16\"",
                                Values::subnet)
                        .orElse(defaults.subnetPool()),
                fields.scalar("projectFiles", FLAG, Values::flag).orElse(defaults.projectFiles()),
                fields.scalar(
                        "defaultSharedVault",
                        "a shared profile's name, such as \"team\"",
                        Values.matching("[A-Za-z0-9][A-Za-z0-9._-]{0,63}")),
                image(defaults.image()),
                new Settings.Ssh(file("ssh.identityFile", "id_ed25519"), file("ssh.knownHostsFile", "known_hosts")),
                new Settings.Local(fields.list(
                        "local.readOnlyPaths",
                        "a list of absolute paths, such as [\"/opt/tools\"]",
                        path -> Values.hostPath(Values.text(path)))),
                kubernetes(defaults.kubernetes()));
    }

    private Limits limits(String group) {
        Limits cpus = fields.scalar(
                        group + "cpus",
                        "a number from 0.01 up, such as 0.5 or 2",
                        text -> Limits.NONE.withCpus(Limits.parseCpus(text)))
                .orElse(Limits.NONE);
        return fields.scalar(
                        group + "memory",
                        "a size from 16m up, such as \"512m\" or \"2g\"",
                        text -> cpus.withMemoryBytes(Limits.parseMemory(text)))
                .orElse(cpus);
    }

    private Settings.Image image(Settings.Image defaults) {
        return new Settings.Image(
                fields.scalar("image.workspaceMount", "\"private\" or \"full\"", Values.oneOf(WorkspaceMount.class))
                        .orElse(defaults.workspaceMount()),
                fields.scalar("image.sharedReadOnly", FLAG, Values::flag).orElse(defaults.sharedReadOnly()),
                fields.scalar(
                        "image.user",
                        "a user and an optional group, such as \"node\" or \"1000:1000\"",
                        Values.matching("\\w[\\w.-]*(:\\w[\\w.-]*)?")),
                fields.scalar("image.runtime", "a runtime's name, such as \"runsc\"", Values.matching("[\\w./-]+")));
    }

    private Optional<String> file(String key, String example) {
        return fields.scalar(key, "an absolute path, or one such as \"~/.ssh/" + example + "\"", Values::hostPath)
                .map(Path::toString);
    }

    private Settings.Kubernetes kubernetes(Settings.Kubernetes defaults) {
        return new Settings.Kubernetes(
                objectName("namespace", "mikan"),
                objectName("storageClass", "standard"),
                fields.scalar(
                                "kubernetes.storageSize",
                                "a Kubernetes quantity with its unit, such as \"5Gi\"",
                                Values.matching("(?=.*[1-9])\\d+(\\.\\d+)?[MGTP]i?"))
                        .orElse(defaults.storageSize()),
                objectName("sharedClaim", "mikan-shared"),
                objectName("runtimeClass", "gvisor"),
                fields.get(
                                "kubernetes.nodeSelector",
                                "labels, such as {\"pool\": \"sandboxes\"}",
                                SettingsReader::labels)
                        .orElse(Map.of()),
                fields.list(
                        "kubernetes.tolerations",
                        "a list such as [{\"key\": \"sandbox\", \"operator\": \"Exists\", \"effect\": \"NoSchedule\"}]",
                        this::toleration),
                fields.list(
                        "kubernetes.pullSecrets",
                        "a list of secrets' names, such as [\"registry\"]",
                        name -> Values.matching(OBJECT_NAME).apply(Values.text(name))));
    }

    private Optional<String> objectName(String key, String example) {
        return fields.scalar(
                "kubernetes." + key, "a lower-case name, such as \"" + example + "\"", Values.matching(OBJECT_NAME));
    }

    private static Map<String, String> labels(Object value) {
        Values.require(value instanceof Map<?, ?>);
        var labels = new HashMap<String, String>();
        ((Map<?, ?>) value).forEach((name, text) -> labels.put(Values.text(name), Values.text(text)));
        return Map.copyOf(labels);
    }

    private Settings.Toleration toleration(Object value) {
        Values.require(value instanceof Map<?, ?>);
        var parts = new Fields((Map<?, ?>) value, source, "sandbox.kubernetes.tolerations[].");
        var toleration = new Settings.Toleration(
                parts.scalar("key", "text", Function.identity()),
                parts.scalar("operator", "Equal or Exists", Values.matching("Equal|Exists")),
                parts.scalar("value", "text", Function.identity()),
                parts.scalar("effect", "a taint's effect", Values.matching("NoSchedule|PreferNoSchedule|NoExecute")),
                parts.scalar("tolerationSeconds", "a whole number", text -> OptionalLong.of(Long.parseLong(text)))
                        .orElse(OptionalLong.empty()));
        parts.warnOfUnknown(warnings);
        return toleration;
    }
}
