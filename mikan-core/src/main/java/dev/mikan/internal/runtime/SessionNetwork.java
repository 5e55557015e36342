package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.credentials.ToolVariables;
import dev.mikan.internal.runtime.network.Placeholders;
import dev.mikan.internal.runtime.network.SandboxNetwork;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.vault.VaultSnapshot;
import dev.mikan.spi.Runner;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a {@link Session} does differently when the settings make its network filtered, in the order of a command's steps. */
final class SessionNetwork {
    private final Services services;
    private final Conversation conversation;
    private final StoredVault vault;
    private final Runner runner;
    private final Consumer<String> notices;
    private final Placeholders placeholders = new Placeholders();

    /** Made at the first filtered use. */
    private volatile @Nullable SandboxNetwork network;

    SessionNetwork(
            Services services, Conversation conversation, StoredVault vault, Runner runner, Consumer<String> notices) {
        this.services = services;
        this.conversation = conversation;
        this.vault = vault;
        this.runner = runner;
        this.notices = notices;
    }

    /** Before the sandbox is started. A fault refuses new work, but jobs can still be looked at and ended. */
    void prepare(Settings settings, Purpose purpose) {
        try {
            if (services.isFiltered(settings)) {
                services.filteredNetwork().prepare(settings.egress());
            }
        } catch (MikanException e) {
            if (purpose == Purpose.WORK) {
                throw e;
            }
        }
    }

    /** Once the sandbox runs. */
    void onRunning(Settings settings, boolean restarted) {
        SandboxNetwork known = network;
        if (restarted && known != null) {
            known.reset();
        }
        if (services.isFiltered(settings)) {
            network().connectLater();
        }
    }

    Map<String, String> withPlaceholders(Map<String, String> variables, Settings settings, VaultSnapshot snapshot) {
        return usesSecrets(settings)
                ? ToolVariables.withPlaceholders(variables, Placeholders.variables(snapshot.boundSecrets()))
                : variables;
    }

    private boolean usesSecrets(Settings settings) {
        return services.isFiltered(settings) && settings.egress().usesSecrets();
    }

    /** Makes sure of the helper, and tells of withheld secrets. Returns whether the network is filtered. */
    boolean beforeCommand(Settings settings, VaultSnapshot snapshot, Command command) {
        boolean filtered = services.isFiltered(settings);
        if (filtered) {
            network().connect(Guest.scriptsAtRoot(runner)).ifPresent(notices);
        }
        if (services.can(Capability.VAULT_ENV)) {
            placeholders
                    .noticesOfWithheld(snapshot, usesSecrets(settings), command.script())
                    .forEach(notices);
        }
        return filtered;
    }

    /** The result gives the notices of what was refused from now on, and of what no result has told yet. */
    Supplier<List<String>> watchRefusals(Settings settings) {
        return services.isFiltered(settings) ? network().watchRefusals() : List::of;
    }

    boolean isConnected() {
        SandboxNetwork known = network;
        return known != null && known.isConnected();
    }

    /** Ends its connections at once. */
    void close() {
        SandboxNetwork known = network;
        if (known != null) {
            known.close();
        }
    }

    /** Hands over to another process that uses the sandbox, if there is one. */
    CompletableFuture<Boolean> leave() {
        SandboxNetwork known = network;
        return known == null
                ? CompletableFuture.completedFuture(true)
                : Detached.start(() -> {
                    known.leave(services.store().settingsForUpkeep(conversation).timeout());
                    return true;
                });
    }

    private synchronized SandboxNetwork network() {
        SandboxNetwork known = network;
        if (known == null) {
            known = new SandboxNetwork(
                    services.filteredNetwork(),
                    services.backend().relay(conversation.placement()).orElseThrow(),
                    services.store(),
                    conversation,
                    vault,
                    services.clock(),
                    services.events());
            network = known;
        }
        return known;
    }
}
