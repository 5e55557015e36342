package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.http.Route.Access;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import java.util.Map;

/** A conversation's vault, for the operator. No route gives a value back. */
record VaultRoutes(BodyReader bodies) {
    private record Contents(List<String> env, List<Vault.StoredFile> files, Map<String, List<String>> hosts) {}

    List<Route> routes() {
        return List.of(
                Route.of("GET C/vault", Access.OPERATOR, VaultRoutes::list),
                Route.of("PUT C/vault/env/{name}?host[]&unbind", Access.OPERATOR, this::putEnv),
                Route.of("DELETE C/vault/env/{name}", Access.OPERATOR, VaultRoutes::removeEnv),
                Route.of("PUT C/vault/files?name&target", Access.OPERATOR, this::putFile),
                Route.of("DELETE C/vault/files?name&target", Access.OPERATOR, VaultRoutes::removeFile));
    }

    private static void list(Exchange exchange) throws IOException {
        Vault vault = exchange.sandbox().vault();
        exchange.reply(200, new Contents(vault.envNames(), vault.files(), vault.hosts()));
    }

    private void putEnv(Exchange exchange) throws IOException {
        var name = new EnvName(exchange.variable("name"));
        List<String> hosts = exchange.query().list("host");
        boolean unbind = exchange.query().flag("unbind");
        if (unbind && !hosts.isEmpty()) {
            throw new Problem(Code.INVALID, "The query has both host and unbind=true. Send one of them.");
        }
        // Asked first, so that a failure here is not taken for one to store.
        List<String> notices =
                hosts.isEmpty() ? List.of() : exchange.sandbox().egress().bindingNotices(hosts);
        String value = readValue(exchange, name);
        exchange.sandbox()
                .vault()
                .putEnv(
                        Map.of(name.value(), value),
                        unbind || !hosts.isEmpty() ? Map.of(name.value(), hosts) : Map.of());
        if (notices.isEmpty()) {
            exchange.reply(204);
        } else {
            exchange.reply(200, Map.of("notices", notices));
        }
    }

    private String readValue(Exchange exchange, EnvName name) throws IOException {
        byte[] value = bodies.bytes(
                exchange,
                EnvName.MAX_VALUE_BYTES,
                () -> new MikanException(
                        Kind.TOO_LARGE, "The value of " + name + " is over the limit of 128,000 bytes. Use a file."));
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(value)).toString();
        } catch (CharacterCodingException e) {
            throw new Problem(Code.INVALID, "The value of " + name + " is not UTF-8. Use a file for binary data.");
        }
    }

    private static void removeEnv(Exchange exchange) throws IOException {
        removed(exchange, exchange.sandbox().vault().removeEnv(exchange.variable("name")), "variable");
    }

    private void putFile(Exchange exchange) throws IOException {
        String name = exchange.requiredQuery("name");
        byte[] content = bodies.bytes(
                exchange,
                Vault.MAX_FILE_BYTES,
                () -> new MikanException(
                        Kind.TOO_LARGE, "The vault file is over the limit of 10 MiB. Store only the credential."));
        Vault vault = exchange.sandbox().vault();
        exchange.query()
                .text("target")
                .ifPresentOrElse(target -> vault.putFile(name, content, target), () -> vault.putFile(name, content));
        exchange.reply(204);
    }

    private static void removeFile(Exchange exchange) throws IOException {
        removed(exchange, exchange.sandbox().vault().removeFile(exchange.requiredQuery("name")), "file");
    }

    private static void removed(Exchange exchange, boolean wasThere, String what) throws IOException {
        if (!wasThere) {
            throw new Problem(Code.NOT_FOUND, "The vault has no such " + what + ". GET the vault to see its names.");
        }
        exchange.reply(204);
    }
}
