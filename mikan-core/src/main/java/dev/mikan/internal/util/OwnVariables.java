package dev.mikan.internal.util;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The environment variables that configure mikan itself. */
public final class OwnVariables {
    private static final String PREFIX = "MIKAN_";
    private static final Pattern PRIVATE = Pattern.compile("MIKAN_.*|STATE_DIR|LINK_(URL|PORT)|OAUTH_SERVICES_JSON"
            + "|(CLOUDFLARE_SANDBOX|GITHUB_OAUTH_CLIENT|GOOGLE_WORKSPACE_CLI_CLIENT|GOOGLE_CLOUD_SDK_CLIENT)_.*");
    private static final Pattern CLIENT_KEY =
            Pattern.compile("\"client(?:Id|Secret)EnvKey\"\\s*:\\s*\"\\s*(\\w+)\\s*\"");

    private OwnVariables() {}

    /** {@code MIKAN_NAME}, or else {@code NAME}. A blank value counts as none. */
    public static Optional<String> get(Map<String, String> environment, String name) {
        return Stream.of(PREFIX + name, name)
                .map(key -> environment.getOrDefault(key, "").strip())
                .filter(value -> !value.isEmpty())
                .findFirst();
    }

    /** The environment less mikan's own variables, those that {@code OAUTH_SERVICES_JSON} names included. */
    public static Map<String, String> without(Map<String, String> environment) {
        var rest = new HashMap<>(environment);
        rest.keySet().removeIf(name -> PRIVATE.matcher(name).matches());
        get(environment, "OAUTH_SERVICES_JSON")
                .ifPresent(
                        services -> CLIENT_KEY.matcher(services).results().forEach(key -> rest.remove(key.group(1))));
        return rest;
    }
}
