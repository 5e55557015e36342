package dev.mikan.internal.guest.credentials;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The variables through which well-known tools find a vault's credentials. */
public final class ToolVariables {
    private static final String GOOGLE_FILE = "gcloud-adc.json";
    private static final String GOOGLE_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS";
    private static final String GOOGLE_DEFAULT = "/.config/gcloud/application_default_credentials.json";

    /**
     * What {@code git -c} sets. Unlike GIT_CONFIG_COUNT, every git reads it, and it adds to an image's own settings.
     * The empty helper clears the others, so that none of them saves the token to a file.
     */
    private static final String GIT_VARIABLE = "GIT_CONFIG_PARAMETERS";

    private static final String GIT_SETTINGS = "'credential.https://github.com.helper='"
            + " 'credential.https://github.com.helper=!f() { test \"$1\" != get ||"
            + " printf \"username=x-access-token\\npassword=%s\\n\" \"${GH_TOKEN:-$GITHUB_TOKEN}\"; }; f'";

    private ToolVariables() {}

    /** The vault's variables, with the tools' added. */
    static Map<String, String> complete(Map<String, String> stored, DeliveryResult delivered, boolean ownHome) {
        var variables = new LinkedHashMap<>(stored);
        addGitHelper(variables);
        delivered.home().filter(home -> ownHome).ifPresent(home -> variables.put("HOME", home));
        String google = delivered.paths().get(GOOGLE_FILE);
        if (google != null) {
            variables.putIfAbsent(GOOGLE_VARIABLE, google);
        }
        // Google's libraries expand nothing, and mikan 0.5.3 stored a path that took the home to be /root.
        for (String name : List.of(GOOGLE_VARIABLE, "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE")) {
            String path = variables.getOrDefault(name, "").replaceFirst("^\\$(HOME|\\{HOME\\})/", "~/");
            if (google != null && (path.equals("~" + GOOGLE_DEFAULT) || path.equals("/root" + GOOGLE_DEFAULT))) {
                variables.put(name, google);
            } else if (path.startsWith("~/")) {
                delivered.home().ifPresent(home -> variables.put(name, home + path.substring(1)));
            }
        }
        return Collections.unmodifiableMap(variables);
    }

    /** The variables of {@link CredentialDelivery#prepare}, with placeholders, which the tools take as they would values. */
    public static Map<String, String> withPlaceholders(Map<String, String> complete, Map<String, String> placeholders) {
        var variables = new LinkedHashMap<>(complete);
        variables.putAll(placeholders);
        if (!hasGitHubToken(complete)) {
            addGitHelper(variables);
        }
        return variables;
    }

    private static void addGitHelper(Map<String, String> variables) {
        if (hasGitHubToken(variables)) {
            variables.merge(GIT_VARIABLE, GIT_SETTINGS, (own, added) -> (added + " " + own).strip());
        }
    }

    private static boolean hasGitHubToken(Map<String, String> variables) {
        return !variables.getOrDefault("GH_TOKEN", "").isEmpty()
                || !variables.getOrDefault("GITHUB_TOKEN", "").isEmpty();
    }
}
