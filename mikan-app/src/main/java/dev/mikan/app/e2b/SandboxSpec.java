package dev.mikan.app.e2b;

import dev.mikan.Command;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a program asked for when it created a sandbox.
 *
 * @param template one of mikan's, {@code base}, or a snapshot's id
 * @param env its variables, which may be secrets
 * @param autoPause whether the end of its lifetime pauses it, instead of killing it
 * @param autoResume whether a request to envd resumes it
 * @param publicTraffic whether its ports are served without its traffic token
 */
record SandboxSpec(
        String template,
        Map<String, String> metadata,
        Map<String, String> env,
        NetworkRules network,
        boolean autoPause,
        boolean autoResume,
        boolean publicTraffic) {
    static final String DEFAULT_TEMPLATE = "base";

    static final List<String> FIELDS = List.of(
            "templateID",
            "timeout",
            "metadata",
            "envVars",
            "allow_internet_access",
            "network",
            "autoPause",
            "autoPauseMemory",
            "autoResume",
            "secure",
            "mcp",
            "iam",
            "volumeMounts");

    /** Each sandbox's are held in memory for as long as it exists. */
    private static final int MAX_ENTRIES = 1000;

    private static final int MAX_CHARS = 256 << 10;

    /** {@code secure} needs no reading: every sandbox has a token. */
    static SandboxSpec read(RequestFields body) {
        if (!body.isEmpty("volumeMounts")) {
            throw E2bError.lacks("volumes", "Keep files in a snapshot, or in a paused sandbox.");
        }
        if (body.has("mcp")) {
            throw E2bError.lacks("E2B's MCP gateway", "Start the MCP server with a command.");
        }
        if (!body.isEmpty("iam")) {
            throw E2bError.lacks("iam", "Pass a token in envs.");
        }
        refuseMemory(body, "autoPauseMemory");
        RequestFields network = body.object(
                "network",
                Stream.concat(
                                NetworkRules.FIELDS.stream(),
                                Stream.of("allowPublicTraffic", "maskRequestHost", "httpsPorts"))
                        .toArray(String[]::new));
        for (String field : List.of("maskRequestHost", "httpsPorts")) {
            if (!network.isEmpty(field)) {
                throw E2bError.lacks("network." + field, "Leave it out.");
            }
        }
        return new SandboxSpec(
                body.text("templateID").orElse(DEFAULT_TEMPLATE),
                bounded(body, "metadata"),
                Command.of("").withEnv(bounded(body, "envVars")).env(),
                NetworkRules.read(body, network),
                body.flag("autoPause"),
                body.object("autoResume", "enabled").flag("enabled"),
                !network.has("allowPublicTraffic") || network.flag("allowPublicTraffic"));
    }

    /** Refuses a request that asks, in so many words, for memory to be kept. */
    static void refuseMemory(RequestFields body, String field) {
        if (body.flag(field)) {
            throw E2bError.lacks(
                    "memory snapshots", "It keeps files and not processes: ask for the mode 'filesystem'.");
        }
    }

    private static Map<String, String> bounded(RequestFields body, String field) {
        Map<String, String> texts = body.texts(field);
        if (texts.size() > MAX_ENTRIES
                || texts.entrySet().stream()
                                .mapToLong(entry -> entry.getKey().length()
                                        + entry.getValue().length())
                                .sum()
                        > MAX_CHARS) {
            throw new E2bError(
                    Code.INVALID,
                    "The field '" + field + "' is over the limit of 1,000 entries or 256 KiB. Use a file.");
        }
        return texts;
    }

    SandboxSpec withNetwork(NetworkRules rules) {
        return new SandboxSpec(template, metadata, env, rules, autoPause, autoResume, publicTraffic);
    }

    /** With a snapshot's variables beneath its own. */
    SandboxSpec over(SandboxSpec snapshot) {
        var merged = new LinkedHashMap<>(snapshot.env);
        merged.putAll(env);
        return new SandboxSpec(template, metadata, merged, network, autoPause, autoResume, publicTraffic);
    }

    @Override
    public String toString() {
        return "SandboxSpec[" + template + "]";
    }
}
