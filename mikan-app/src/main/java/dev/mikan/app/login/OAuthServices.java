package dev.mikan.app.login;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.app.login.OAuthService.GoogleFileStorage;
import dev.mikan.app.login.OAuthService.Storage;
import dev.mikan.app.login.OAuthService.VariableStorage;
import dev.mikan.internal.util.OwnVariables;
import java.net.URI;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads the providers from the environment. */
final class OAuthServices {
    private static final String CUSTOM = "OAUTH_SERVICES_JSON";
    private static final String GOOGLE_SCOPE = "https://www.googleapis.com/auth/";
    private static final String GOOGLE_ADC = "~/.config/gcloud/application_default_credentials.json";

    private final Map<String, String> environment;
    private final Map<String, OAuthService> services = new LinkedHashMap<>();

    private OAuthServices(Map<String, String> environment) {
        this.environment = environment;
    }

    /** The built-in providers whose client id or secret is set, then those of {@code OAUTH_SERVICES_JSON}. */
    static List<OAuthService> from(Map<String, String> environment) {
        var reader = new OAuthServices(environment);
        reader.addBuiltIn();
        OwnVariables.get(environment, CUSTOM).ifPresent(reader::addCustom);
        return List.copyOf(reader.services.values());
    }

    private void addBuiltIn() {
        add(
                "github",
                "GitHub",
                URI.create("https://github.com/login/oauth/authorize"),
                URI.create("https://github.com/login/oauth/access_token"),
                scopes("GITHUB_OAUTH_SCOPES", Stream.of("repo", "read:org", "gist")),
                clientKeys("GITHUB_OAUTH"),
                new VariableStorage(
                        List.of("GH_TOKEN", "GITHUB_OAUTH_ACCESS_TOKEN"), Optional.empty(), Preset.GITHUB_HOSTS));
        addGoogle(
                "google_workspace_cli",
                "Google Workspace",
                Stream.of("drive", "spreadsheets", "gmail.modify", "calendar", "documents", "presentations", "tasks")
                        .map(GOOGLE_SCOPE::concat),
                new GoogleFileStorage("gws.json", Map.of()));
        addGoogle(
                "google_cloud_sdk",
                "Google Cloud",
                Stream.of("openid", GOOGLE_SCOPE + "userinfo.email", GOOGLE_SCOPE + "cloud-platform"),
                // Client libraries read the first, and the gcloud command the second.
                new GoogleFileStorage(
                        "gcloud-adc.json",
                        Map.of(
                                "GOOGLE_APPLICATION_CREDENTIALS", GOOGLE_ADC,
                                "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", GOOGLE_ADC)));
        services.values()
                .removeIf(service -> service.client().id().isEmpty()
                        && service.client().secret().isEmpty());
    }

    private void addGoogle(String id, String label, Stream<String> scopes, Storage storage) {
        String prefix = id.toUpperCase(Locale.ROOT);
        add(
                id,
                label,
                URI.create("https://accounts.google.com/o/oauth2/v2/auth"),
                URI.create("https://oauth2.googleapis.com/token"),
                scopes(prefix + "_OAUTH_SCOPES", scopes),
                clientKeys(prefix),
                storage);
    }

    private static List<String> clientKeys(String prefix) {
        return List.of(prefix + "_CLIENT_ID", prefix + "_CLIENT_SECRET");
    }

    private List<String> scopes(String variable, Stream<String> defaults) {
        return OwnVariables.get(environment, variable).map(OAuthServices::words).orElseGet(defaults::toList);
    }

    /** {@code clientKeys} names the variable with the client's id, and then the one with its secret, if it has one. */
    private void add(
            String id,
            String label,
            URI authorizationUrl,
            URI tokenUrl,
            List<String> scopes,
            List<String> clientKeys,
            Storage storage) {
        var client = new OAuthService.Client(
                value(clientKeys.getFirst()), clientKeys.size() > 1 ? value(clientKeys.get(1)) : "");
        List<String> missing =
                clientKeys.stream().filter(key -> value(key).isEmpty()).toList();
        services.put(id, new OAuthService(id, label, authorizationUrl, tokenUrl, scopes, client, missing, storage));
    }

    private String value(String variable) {
        return OwnVariables.get(environment, variable).orElse("");
    }

    private void addCustom(String text) {
        JsonNode entries;
        try {
            entries = JsonMapper.shared().readTree(text);
        } catch (JacksonException e) {
            throw new MikanException(
                    Kind.INVALID, CUSTOM + " is not valid JSON. Check its commas, quotes and brackets.");
        }
        if (!entries.isArray()) {
            throw new MikanException(Kind.INVALID, CUSTOM + " must be an array. Put [ and ] around its services.");
        }
        for (int i = 0; i < entries.size(); i++) {
            var entry = new Entry(entries.get(i), i + 1);
            String id = entry.text("id")
                    .filter(found -> found.matches("[\\w.-]{1,64}"))
                    .orElseThrow(() -> entry.refused("id", "a short name, such as \"gitlab\""));
            URI authorizationUrl = entry.url("authorizationUrl");
            URI tokenUrl = entry.url("tokenUrl");
            List<String> scopes = entry.list("scopes");
            var clientKeys =
                    new ArrayList<>(entry.variables("clientIdEnvKey", true).subList(0, 1));
            entry.variables("clientSecretEnvKey", false).stream().findFirst().ifPresent(clientKeys::add);
            var storage = new VariableStorage(
                    entry.variables("accessTokenEnvKeys", true),
                    entry.variables("refreshTokenEnvKey", false).stream().findFirst(),
                    List.of());
            add(id, entry.text("label").orElse(id), authorizationUrl, tokenUrl, scopes, clientKeys, storage);
        }
    }

    /** What stands between spaces and commas. */
    static List<String> words(String text) {
        return Pattern.compile("[\\s,]+")
                .splitAsStream(text)
                .filter(word -> !word.isEmpty())
                .toList();
    }

    /** One element of the operator's array. */
    private record Entry(JsonNode node, int number) {
        Optional<String> text(String field) {
            return node.path(field).stringValueOpt().map(String::strip).filter(text -> !text.isEmpty());
        }

        /** An array of strings, or one string of words. */
        List<String> list(String field) {
            JsonNode value = node.path(field);
            if (value.isArray() && value.valueStream().allMatch(JsonNode::isString)) {
                return value.valueStream()
                        .map(item -> item.stringValue().strip())
                        .toList();
            }
            if (value.isString() || value.isMissingNode() || value.isNull()) {
                return text(field).map(OAuthServices::words).orElse(List.of());
            }
            throw refused(field, "text");
        }

        List<String> variables(String field, boolean required) {
            List<String> names = list(field);
            if ((required && names.isEmpty()) || !names.stream().allMatch(EnvName::isValid)) {
                throw refused(
                        field,
                        field.endsWith("s") ? "variables' names, such as [\"GITLAB_TOKEN\"]" : "a variable's name");
            }
            return names;
        }

        URI url(String field) {
            return text(field)
                    .flatMap(LinkAddress::webUrl)
                    .filter(url -> url.getScheme().equals("https") || LinkAddress.isLoopback(url))
                    .orElseThrow(() -> refused(field, "an https address, or an http one on this machine"));
        }

        MikanException refused(String field, String expected) {
            return new MikanException(
                    Kind.INVALID, CUSTOM + ", service " + number + ": " + field + " must be " + expected + ".");
        }
    }
}
