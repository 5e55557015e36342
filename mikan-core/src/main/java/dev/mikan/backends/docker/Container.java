package dev.mikan.backends.docker;

import dev.mikan.Limits;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.util.CgroupLimits;
import dev.mikan.internal.util.JsonValue;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The part of a container's inspection that mikan uses.
 *
 * @param state such as {@code running} or {@code removing}
 * @param limits as configured, which on Podman before 5.1 is not always what is in force
 * @param networks the ids of the networks that it is connected to, by name
 */
record Container(
        String id,
        String name,
        String state,
        String startedAt,
        long exitCode,
        boolean oomKilled,
        Limits limits,
        Map<String, String> labels,
        Map<String, String> networks,
        boolean onHostNetwork) {
    static Optional<Container> inspect(Engine engine, String nameOrId) {
        return engine.find("/containers/" + nameOrId + "/json").map(Container::of);
    }

    private static Container of(JsonValue json) {
        var labels = new HashMap<String, String>();
        for (Map.Entry<String, JsonValue> label :
                json.at("Config", "Labels").fields().entrySet()) {
            if (label.getKey().startsWith(Labels.PREFIX)) {
                labels.put(label.getKey(), label.getValue().text());
            }
        }
        var networks = new HashMap<String, String>();
        for (Map.Entry<String, JsonValue> network :
                json.at("NetworkSettings", "Networks").fields().entrySet()) {
            networks.put(network.getKey(), network.getValue().text("NetworkID"));
        }
        JsonValue host = json.at("HostConfig");
        return new Container(
                json.text("Id"),
                bareName(json.text("Name")),
                json.text("State", "Status"),
                json.text("State", "StartedAt"),
                json.number("State", "ExitCode"),
                json.flag("State", "OOMKilled"),
                CgroupLimits.of(host.number("CpuQuota"), host.number("CpuPeriod"), host.number("Memory")),
                labels,
                networks,
                host.text("NetworkMode").equals("host"));
    }

    /** A name without the slash that the engine puts first. */
    static String bareName(String name) {
        return name.startsWith("/") ? name.substring(1) : name;
    }

    /** Whether it has processes, paused ones included. */
    boolean running() {
        return isRunning(state);
    }

    static boolean isRunning(String state) {
        return state.equals("running") || state.equals("paused");
    }

    String label(String name) {
        return labels.getOrDefault(name, "");
    }

    /** The key of the conversation or the spare that it belongs to. */
    String key() {
        return ManagedContainers.keyOf(label(Labels.KEY), name);
    }

    /** The key under which it was made, which its network has too. It differs from {@link #key} in a spare that was claimed. */
    String firstKey() {
        return label(Labels.KEY);
    }

    /** Its path in the Engine API. */
    String path() {
        return "/containers/" + id;
    }
}
