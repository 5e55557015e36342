package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Network;
import dev.mikan.spi.SettingsSection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.stream.Collectors;

/** A mode string, such as {@code image:alpine}, matched with its provider. */
record Mode(BackendProvider provider, String argument) {
    private static final List<BackendProvider> PROVIDERS =
            ServiceLoader.load(BackendProvider.class, Mode.class.getClassLoader()).stream()
                    .map(ServiceLoader.Provider::get)
                    .toList();

    /** One of mikan's own modes that may be missing from the class path. Its settings are then accepted unread. */
    private record OptionalModule(String scheme, String artifact, String settingsGroup) {}

    private static final String MODES_WITH_LIMITS =
            "image: or kubernetes:, or local where mikan doctor finds a cgroup for it";

    private static final List<OptionalModule> MODULES = List.of(
            new OptionalModule("firecracker", "mikan-ssh", "ssh"),
            new OptionalModule("kubernetes", "mikan-kubernetes", "kubernetes"));

    static Mode parse(String text) {
        String[] parts = text.split(":", 2);
        BackendProvider provider = find(parts[0])
                .filter(found -> parts.length == 1 || found.syntax().contains(":"))
                .orElseThrow(() -> unknown(text, parts[0]));
        var mode = new Mode(provider, parts.length == 2 ? parts[1] : "");
        try {
            provider.checkArgument(mode.argument);
        } catch (IllegalArgumentException e) {
            throw invalid(text, String.valueOf(e.getMessage()));
        }
        return mode;
    }

    /** Whether a mode, this one or not, could have a common vault of this name. */
    static boolean isCommonVaultName(String name) {
        return PROVIDERS.stream().anyMatch(one -> one.hasCommonVault() && name.startsWith(one.scheme() + "-"));
    }

    /** The name of the one vault that all conversations have, if they do not have their own. */
    Optional<String> commonVault() {
        return provider.hasCommonVault() ? Optional.of(provider.scheme() + "-" + argument) : Optional.empty();
    }

    /** Has every provider check its own keys, and returns what this mode's provider read. */
    Object readSettings(SettingsSection section) {
        PROVIDERS.forEach(one -> one.readSettings(section));
        MODULES.stream()
                .filter(module -> find(module.scheme()).isEmpty())
                .forEach(module -> section.ignoreGroup(module.settingsGroup()));
        if (provider.hasCommonVault()) {
            // The files are copied into the one sandbox that all conversations share.
            section.refuseInTemplate("projectFiles");
        }
        return provider.readSettings(section);
    }

    /** Refuses settings that promise an isolation which this mode cannot give. */
    void checkEnforceable(Settings settings, Set<Capability> capabilities) {
        String prefix = settings.template()
                .map(name -> "sandbox.templates." + name + ".")
                .orElse("sandbox.");
        if (settings.network() == Network.NONE && !capabilities.contains(Capability.LIFECYCLE)) {
            throw lacks(Capability.LIFECYCLE, "The setting " + prefix + "network: none");
        }
        if (settings.network() == Network.FILTERED && !capabilities.contains(Capability.FILTERED_NETWORK)) {
            throw lacks(Capability.FILTERED_NETWORK, "The setting " + prefix + "network: filtered");
        }
    }

    /** The warning of limits that this mode does not enforce, if the settings have any. */
    Optional<String> unenforcedLimits(Settings settings, Set<Capability> capabilities) {
        return settings.limits().equals(Limits.NONE) || capabilities.contains(Capability.LIMITS)
                ? Optional.empty()
                : Optional.of("The configured limits (" + settings.limits() + ") are not enforced in " + this
                        + ". They need " + MODES_WITH_LIMITS + ".");
    }

    /** The refusal of an operation that needs a capability, with the modes that have it. */
    MikanException lacks(Capability capability, String operation) {
        String modes = switch (capability) {
            case LIMITS -> MODES_WITH_LIMITS;
            case LIFECYCLE, FILTERED_NETWORK, SNAPSHOTS -> "image:, local or kubernetes:";
            case WORKSPACE_MOUNT -> "image: or local";
            case TRANSFER -> "firecracker:, cloudflare: or kubernetes:";
            case TERMINALS, PORTS ->
                "a mode with a stream to its sandbox, such as image: or a current Cloudflare bridge";
            default -> "another mode";
        };
        return new MikanException(
                Kind.UNSUPPORTED, operation + " needs " + modes + ", and this sandbox is " + this + ".");
    }

    @Override
    public String toString() {
        return provider.syntax().contains(":") ? provider.scheme() + ":" + argument : provider.scheme();
    }

    private static Optional<BackendProvider> find(String scheme) {
        return PROVIDERS.stream().filter(one -> one.scheme().equals(scheme)).findFirst();
    }

    private static MikanException unknown(String text, String scheme) {
        for (OptionalModule module : MODULES) {
            if (module.scheme().equals(scheme)) {
                return new MikanException(
                        Kind.UNSUPPORTED,
                        "The mode " + scheme + ": is not on the class path. Add " + module.artifact() + ".");
            }
        }
        if (scheme.equals("docker")) {
            return invalid(
                    text, "Use container:NAME for an existing container, or image:IMAGE for one per conversation.");
        }
        // A class path that lists directories has no fixed order, so the simplest modes are put first.
        return invalid(
                text,
                PROVIDERS.stream()
                        .map(BackendProvider::syntax)
                        .sorted(Comparator.comparing((String syntax) -> syntax.contains(":"))
                                .thenComparing(syntax -> syntax))
                        .collect(Collectors.joining(", ", "Use ", ".")));
    }

    private static MikanException invalid(String text, String fix) {
        return new MikanException(Kind.INVALID, Text.quoted(text) + " is not a sandbox mode. " + fix);
    }
}
