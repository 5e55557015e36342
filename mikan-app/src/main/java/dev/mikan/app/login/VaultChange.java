package dev.mikan.app.login;

import dev.mikan.Vault;
import java.util.Collection;
import java.util.List;

/** What a form or a sign-in did to a vault, with the sentences that tell the user. A file is listed by its path. */
record VaultChange(String confirmation, List<String> added, List<String> deleted) {
    /** The confirmation says which of the names are bound. */
    static VaultChange stored(Collection<String> names, Vault vault) {
        List<String> bound = names.stream().filter(vault.hosts()::containsKey).toList();
        return new VaultChange(
                "Stored " + String.join(", ", names) + "."
                        + (bound.isEmpty() ? "" : " Commands cannot read " + String.join(" or ", bound) + "."),
                List.copyOf(names),
                List.of());
    }
}
