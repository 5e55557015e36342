package dev.mikan.internal.store.settings;

import dev.mikan.Command;
import dev.mikan.EnvName;
import dev.mikan.Limits;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.egress.EgressSettings;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.ModeArguments;
import dev.mikan.spi.Network;
import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * The settings at one moment, plain or with a template laid over them. docs/reference/settings.md gives each key's meaning.
 *
 * @param template the name of that template
 * @param image stands in for the image of the mode string
 * @param max as written, without its fallback to {@code boost} and {@code limits}
 * @param jobOutput in bytes
 * @param disk in bytes
 * @param modeOptions the keys that only the mode in use knows, as its provider read them
 */
public record Settings(
        Optional<String> template,
        Optional<String> image,
        Limits limits,
        Limits boost,
        Limits max,
        Duration idleTimeout,
        Duration timeout,
        int maxRunning,
        int spares,
        Network network,
        EgressSettings egress,
        WorkspaceMount workspaceMount,
        boolean sharedReadOnly,
        boolean projectFiles,
        Optional<String> defaultSharedVault,
        String shell,
        Map<String, String> env,
        long jobOutput,
        int maxSnapshots,
        Optional<Long> disk,
        Optional<Duration> removeAfter,
        Object modeOptions) {

    private static final String DURATION = "a time with its unit, up to a year, such as \"90s\", \"10m\" or \"2h\"";
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);

    /** Reads the keys that all modes share, and has {@code modeReader} read the rest. */
    static Settings read(
            Optional<String> template, SettingsSection section, Function<SettingsSection, Object> modeReader) {
        // A vault is seeded before a template can be chosen, and all filtered sandboxes mount one list of roots.
        section.refuseInTemplate("maxRunning", "spares", "templates", "defaultSharedVault", "egress.caFile");
        return new Settings(
                template,
                section.scalar("image.name", "an image, such as \"python:3.13\"", text -> {
                    ModeArguments.checkImage(text, "", "");
                    return text;
                }),
                limits(section, ""),
                limits(section, "boost."),
                limits(section, "max."),
                section.scalar("idleTimeout", DURATION, SettingValues::duration).orElse(DEFAULT_TIMEOUT),
                section.scalar("timeout", DURATION, SettingValues::duration).orElse(DEFAULT_TIMEOUT),
                section.scalar("maxRunning", "a whole number from 1 up, such as 200", SettingValues::count)
                        .orElse(200),
                section.scalar("spares", "a whole number from 0 up, such as 2", text -> {
                            SettingValues.require(Integer.parseInt(text) >= 0);
                            return Integer.parseInt(text);
                        })
                        .orElse(0),
                section.scalar("network", "\"bridge\", \"filtered\" or \"none\"", SettingValues.oneOf(Network.class))
                        .orElse(Network.BRIDGE),
                EgressSettings.read(section),
                section.scalar(
                                "image.workspaceMount",
                                "\"private\" or \"full\"",
                                SettingValues.oneOf(WorkspaceMount.class))
                        .orElse(WorkspaceMount.PRIVATE),
                section.flag("image.sharedReadOnly"),
                section.flag("projectFiles"),
                section.scalar(
                        "defaultSharedVault",
                        "a shared profile's name, such as \"team\"",
                        SettingValues.matching("[A-Za-z0-9][A-Za-z0-9._-]{0,63}")),
                section.scalar(
                                "shell",
                                "\"auto\", or a shell's name or path, such as \"zsh\"",
                                text -> Command.of("").withShell(text).shell())
                        .orElse(Command.AUTO_SHELL),
                section.map(
                        "env",
                        "an object of variables' names and values, such as {\"CI\": \"true\"}",
                        (name, value) -> new EnvName(name).checkValue(value)),
                section.scalar("jobOutput", "a size from 16m up, such as \"100m\" or \"1g\"", Limits::parseMemory)
                        .orElse(1L << 30),
                section.scalar("maxSnapshots", "a whole number from 1 up, such as 20", SettingValues::count)
                        .orElse(20),
                section.scalar("disk", "a size from 16m up, such as \"500m\" or \"10g\"", Limits::parseMemory),
                section.scalar("removeAfter", DURATION, SettingValues::duration),
                modeReader.apply(section));
    }

    private static Limits limits(SettingsSection section, String group) {
        Limits cpus = section.scalar(
                        group + "cpus",
                        "a number from 0.01 up, such as 0.5 or 2",
                        text -> Limits.NONE.withCpus(Limits.parseCpus(text)))
                .orElse(Limits.NONE);
        return section.scalar(
                        group + "memory",
                        "a size from 16m up, such as \"512m\" or \"2g\"",
                        text -> cpus.withMemoryBytes(Limits.parseMemory(text)))
                .orElse(cpus);
    }

    /**
     * These settings for a conversation that may reach only these hosts. An empty list takes its network away, and any other
     * filters it. Nothing becomes reachable that was not.
     */
    public Settings withNetworkLimit(Optional<List<HostRule>> limit) {
        if (limit.isEmpty()) {
            return this;
        }
        List<HostRule> hosts = limit.get();
        return new Settings(
                template,
                image,
                limits,
                boost,
                max,
                idleTimeout,
                timeout,
                maxRunning,
                spares,
                hosts.isEmpty() || network == Network.NONE ? Network.NONE : Network.FILTERED,
                network == Network.BRIDGE ? egress.allowingOnly(hosts) : egress.limitedTo(hosts),
                workspaceMount,
                sharedReadOnly,
                projectFiles,
                defaultSharedVault,
                shell,
                env,
                jobOutput,
                maxSnapshots,
                disk,
                removeAfter,
                modeOptions);
    }

    /** How long a sandbox may run unused. One that is due for removal is stopped first. */
    public Duration stopAfter() {
        return removeAfter.filter(time -> time.compareTo(idleTimeout) < 0).orElse(idleTimeout);
    }

    public BackendSettings forBackend() {
        return new BackendSettings(image, limits, boost, max, maxRunning, network, modeOptions);
    }
}
