package dev.mikan.internal.store.settings;

import dev.mikan.Limits;
import dev.mikan.WorkspaceMount;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The settings at one moment. docs/settings.md gives each key's meaning.
 *
 * @param max as written; the fallback to {@code boost} and {@code limits} is left to whoever enforces it
 * @param subnetPool an IPv4 range in CIDR form, already checked
 */
public record Settings(
        Limits limits,
        Limits boost,
        Limits max,
        Duration idleTimeout,
        Duration timeout,
        int maxRunning,
        Network network,
        String subnetPool,
        boolean projectFiles,
        Optional<String> defaultSharedVault,
        Image image,
        Ssh ssh,
        Local local,
        Kubernetes kubernetes) {
    /** What holds when there is no file. */
    public static final Settings DEFAULTS = new Settings(
            Limits.NONE,
            Limits.NONE,
            Limits.NONE,
            Duration.ofMinutes(10),
            Duration.ofMinutes(10),
            200,
            Network.BRIDGE,
            "10.213.0.0/16",
            false,
            Optional.empty(),
            new Image(WorkspaceMount.PRIVATE, false, Optional.empty(), Optional.empty()),
            new Ssh(Optional.empty(), Optional.empty()),
            new Local(List.of()),
            new Kubernetes(
                    Optional.empty(),
                    Optional.empty(),
                    "1Gi",
                    Optional.empty(),
                    Optional.empty(),
                    Map.of(),
                    List.of(),
                    List.of()));

    /** Whether a sandbox has a network. */
    public enum Network {
        BRIDGE,
        NONE
    }

    /** The keys under {@code image}. The first two hold for every mode that mounts the workspace. */
    public record Image(
            WorkspaceMount workspaceMount, boolean sharedReadOnly, Optional<String> user, Optional<String> runtime) {}

    /** The keys under {@code ssh}. */
    public record Ssh(Optional<String> identityFile, Optional<String> knownHostsFile) {}

    /** The keys under {@code local}. */
    public record Local(List<Path> readOnlyPaths) {}

    /** The keys under {@code kubernetes}. */
    public record Kubernetes(
            Optional<String> namespace,
            Optional<String> storageClass,
            String storageSize,
            Optional<String> sharedClaim,
            Optional<String> runtimeClass,
            Map<String, String> nodeSelector,
            List<Toleration> tolerations,
            List<String> pullSecrets) {}

    /** A pod's toleration, with Kubernetes' own field names. */
    public record Toleration(
            Optional<String> key,
            Optional<String> operator,
            Optional<String> value,
            Optional<String> effect,
            OptionalLong tolerationSeconds) {}
}
