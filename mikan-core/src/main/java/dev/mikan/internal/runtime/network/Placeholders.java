package dev.mikan.internal.runtime.network;

import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.store.vault.VaultSnapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What one conversation's commands get for its bound secrets: placeholders, or a notice that they are withheld. */
public final class Placeholders {
    private volatile List<String> announced = List.of();

    public static Map<String, String> variables(List<BoundSecret> secrets) {
        return secrets.stream().collect(Collectors.toMap(BoundSecret::name, BoundSecret::placeholder));
    }

    /** There are notices when they differ from the last, and whenever the script uses a name that is withheld. */
    public List<String> noticesOfWithheld(VaultSnapshot vault, boolean filtered, String script) {
        List<String> names = filtered
                ? List.of()
                : vault.boundSecrets().stream().map(BoundSecret::name).toList();
        var notices = new ArrayList<>(vault.bindingFaults());
        if (!names.isEmpty()) {
            notices.add(String.join(", ", names) + (names.size() == 1 ? " is" : " are")
                    + " bound to hosts, and so withheld: this sandbox's network is not filtered. The operator can set"
                    + " sandbox.network to \"filtered\", or store the value again with --unbind.");
        }
        boolean changed = !notices.equals(announced);
        announced = notices;
        return changed || names.stream().anyMatch(script::contains) ? notices : List.of();
    }
}
