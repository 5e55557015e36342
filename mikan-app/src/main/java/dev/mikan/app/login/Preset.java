package dev.mikan.app.login;

import dev.mikan.Vault;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A service's usual variables, so that people need not know their names.
 *
 * @param hosts where the service's tools send its secret, as it is and in a header, which is all that binding can serve
 */
record Preset(String id, String label, String where, List<String> hosts, List<Field> fields) {
    /** git uses the first, gh the second, and gh's uploads to a release the third. */
    static final List<String> GITHUB_HOSTS = List.of("github.com", "api.github.com", "uploads.github.com");

    /** The preset and the sign-in each store two of these, and different tools read different ones. */
    private static final List<String> GITHUB_NAMES = List.of("GH_TOKEN", "GITHUB_TOKEN", "GITHUB_OAUTH_ACCESS_TOKEN");

    static final List<Preset> ALL = List.of(
            new Preset(
                    "github",
                    "GitHub",
                    "Make one at github.com/settings/tokens. Both gh and git will use it.",
                    GITHUB_HOSTS,
                    List.of(secret("Personal access token", "GH_TOKEN", "GITHUB_TOKEN"))),
            new Preset(
                    "openai",
                    "OpenAI",
                    "Make one at platform.openai.com/api-keys.",
                    List.of("api.openai.com"),
                    List.of(secret("API key", "OPENAI_API_KEY"))),
            new Preset(
                    "anthropic",
                    "Anthropic",
                    "Make one in the Claude Console, under API keys.",
                    List.of("api.anthropic.com"),
                    List.of(secret("API key", "ANTHROPIC_API_KEY"))),
            new Preset(
                    "gemini",
                    "Gemini",
                    "Make one at aistudio.google.com/apikey.",
                    List.of("generativelanguage.googleapis.com"),
                    List.of(secret("API key", "GEMINI_API_KEY"))),
            new Preset(
                    "openrouter",
                    "OpenRouter",
                    "Make one at openrouter.ai/keys.",
                    List.of("openrouter.ai"),
                    List.of(secret("API key", "OPENROUTER_API_KEY"))),
            new Preset(
                    "cloudflare",
                    "Cloudflare",
                    "Make one at dash.cloudflare.com/profile/api-tokens.",
                    List.of("api.cloudflare.com"),
                    List.of(
                            secret("API token", "CLOUDFLARE_API_TOKEN"),
                            optional("Account ID", "CLOUDFLARE_ACCOUNT_ID"))),
            new Preset(
                    "vercel",
                    "Vercel",
                    "Make one at vercel.com/account/tokens.",
                    List.of("api.vercel.com", "vercel.com"),
                    List.of(
                            secret("Access token", "VERCEL_TOKEN"),
                            optional("Team ID", "VERCEL_ORG_ID"),
                            optional("Project ID", "VERCEL_PROJECT_ID"))),
            new Preset(
                    "sentry",
                    "Sentry",
                    "Make one in Sentry's settings, under Auth Tokens.",
                    List.of("sentry.io", "us.sentry.io", "de.sentry.io"),
                    List.of(
                            secret("Auth token", "SENTRY_AUTH_TOKEN"),
                            optional("Organization slug", "SENTRY_ORG"),
                            optional("Project slug", "SENTRY_PROJECT"))));

    /** One input, whose value is stored under each of the names. */
    record Field(String label, boolean required, List<String> names) {}

    /** The names, and the vault's other names for the same token, so that none keeps an earlier account's. */
    static List<String> withStoredAliases(List<String> names, Vault vault) {
        return names.contains("GH_TOKEN")
                ? Stream.concat(names.stream(), GITHUB_NAMES.stream().filter(vault.envNames()::contains))
                        .distinct()
                        .toList()
                : names;
    }

    static Optional<Preset> byId(String id) {
        return ALL.stream().filter(preset -> preset.id.equals(id)).findFirst();
    }

    /** The variables that hold the secret. The others hold ids, which go into URLs and so are never bound. */
    List<String> secretNames() {
        return fields.stream()
                .filter(Field::required)
                .flatMap(field -> field.names().stream())
                .toList();
    }

    private static Field secret(String label, String... names) {
        return new Field(label, true, List.of(names));
    }

    private static Field optional(String label, String name) {
        return new Field(label, false, List.of(name));
    }
}
