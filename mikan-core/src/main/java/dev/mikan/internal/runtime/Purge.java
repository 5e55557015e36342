package dev.mikan.internal.runtime;

import dev.mikan.MikanException;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.credentials.CredentialDelivery;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import java.nio.file.Files;

/** Erases a conversation, secrets first. The caller holds both of its locks, so nothing starts meanwhile. */
final class Purge {
    private Purge() {}

    static void run(Services services, Conversation conversation) {
        var data = services.data(conversation);
        data.deleteSecrets();
        try {
            if (services.lifecycle() instanceof ManagedLifecycle lifecycle) {
                lifecycle.remove(conversation, true);
            } else if (hadManagedSandbox(services, conversation)) {
                leaveToManagedMode(services, conversation);
                return;
            } else {
                clearUnmanaged(services, conversation);
            }
            data.deleteFiles(services.mountedWorkspace());
        } catch (MikanException e) {
            throw new MikanException(
                    e.kind(),
                    "The vault and the tokens are erased, but the rest needs another purge. " + e.getMessage(),
                    e);
        }
    }

    /** A fork or a snapshot can have images in an engine before anything has run. */
    private static boolean hadManagedSandbox(Services services, Conversation conversation) {
        Facts facts = conversation.facts();
        return facts.run().isRecorded()
                || facts.forkedName().isPresent()
                || Files.exists(services.store().state().snapshots(conversation.key()));
    }

    /** A managed sandbox may still be running on the home, so that and the conversation's records must stay. */
    private static void leaveToManagedMode(Services services, Conversation conversation) {
        Placement placement = conversation.placement();
        // The managed sandbox can write the home. So job records that lie there could name any process of the host.
        boolean jobsInHome =
                services.backend().layout(placement).dataDirectory().startsWith(placement.home() + "/");
        if (!jobsInHome) {
            clearUnmanaged(services, conversation);
        }
        services.events()
                .warn("Conversation " + Text.quoted(conversation.id().value())
                        + " also had a sandbox that mikan manages, which " + services.mode()
                        + " cannot reach, so its directory and home stay. "
                        + (jobsInHome ? "Kill any jobs that it has here, and purge" : "Purge")
                        + " it again with that --sandbox and its workspace.");
    }

    /** The sandbox stays. Its jobs end, since they hold secrets, and what mikan put there for the conversation goes. */
    private static void clearUnmanaged(Services services, Conversation conversation) {
        // An earlier purge, in another mode, has erased the time of the last use.
        if (conversation.lastUse().isEmpty() && !conversation.facts().purged()) {
            return;
        }
        Placement placement = conversation.placement();
        GuestLayout layout = services.backend().layout(placement);
        try (Runner runner = services.backend().runner(placement)) {
            GuestCommands guest = Guest.scriptsAtRoot(runner);
            StoredVault vault = services.store().vaults().forCommands(conversation.key());
            if (!vault.isCommon()) {
                new CredentialDelivery(
                                services.store().state(),
                                vault,
                                placement,
                                layout,
                                services.backend().capabilities())
                        .takeBack(guest);
            }
            new GuestJobs(guest, layout.dataDirectory()).eraseAll();
        }
    }
}
