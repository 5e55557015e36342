package dev.mikan.app.login;

import dev.mikan.MikanException;
import dev.mikan.OAuthGrant;
import dev.mikan.OAuthTokens;
import dev.mikan.Vault;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/**
 * A provider at which people can sign in.
 *
 * @param missing the variables that the operator has yet to set; until then it cannot be used
 */
record OAuthService(
        String id,
        String label,
        URI authorizationUrl,
        URI tokenUrl,
        List<String> scopes,
        Client client,
        List<String> missing,
        Storage storage) {
    /** mikan's registration with the provider. A public client's secret is empty. */
    record Client(String id, String secret) {
        @Override
        public String toString() {
            return "Client[" + id + "]";
        }
    }

    /** How tokens go into a vault. */
    sealed interface Storage {
        /** Extra parameters for the authorization request, so that the provider grants the tokens needed. */
        Map<String, String> parameters();

        /** The hosts that the access token is bound to in a filtered conversation. With none, it is stored unbound. */
        List<String> hosts();

        /** Returns the names that it stored. */
        List<String> store(OAuthService service, OAuthTokens tokens, Vault vault, boolean filtered);
    }

    /** The tokens as variables. */
    record VariableStorage(List<String> accessNames, Optional<String> refreshName, List<String> hosts)
            implements Storage {
        @Override
        public Map<String, String> parameters() {
            return Map.of();
        }

        @Override
        public List<String> store(OAuthService service, OAuthTokens tokens, Vault vault, boolean filtered) {
            List<String> names = Preset.withStoredAliases(accessNames, vault);
            vault.putGrant(new OAuthGrant(service.id(), names, refreshName, tokens), filtered ? hosts : List.of());
            return Stream.concat(
                            names.stream(),
                            refreshName.filter(name -> tokens.refresh().isPresent()).stream())
                    .toList();
        }
    }

    /** Google's {@code authorized_user} file, from which its tools get fresh access tokens, and variables that name it. */
    record GoogleFileStorage(String name, Map<String, String> variables) implements Storage {
        /** Google sends a refresh token only for offline access, and only when it has just asked for consent. */
        @Override
        public Map<String, String> parameters() {
            return Map.of("access_type", "offline", "prompt", "consent");
        }

        @Override
        public List<String> hosts() {
            return List.of();
        }

        @Override
        public List<String> store(OAuthService service, OAuthTokens tokens, Vault vault, boolean filtered) {
            String refresh = tokens.refresh()
                    .orElseThrow(() -> new MikanException(
                            MikanException.Kind.UNAVAILABLE,
                            "Google sent no refresh token, so nothing was stored. Remove this app at"
                                    + " myaccount.google.com/permissions, and sign in again."));
            JsonMapper json = JsonMapper.shared();
            vault.putFile(
                    name,
                    json.writeValueAsBytes(json.createObjectNode()
                            .put("type", "authorized_user")
                            .put("client_id", service.client().id())
                            .put("client_secret", service.client().secret())
                            .put("refresh_token", refresh)));
            vault.putEnv(variables);
            return Stream.concat(Stream.of(name), variables.keySet().stream().sorted())
                    .toList();
        }
    }
}
