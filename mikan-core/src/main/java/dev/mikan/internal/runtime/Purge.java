package dev.mikan.internal.runtime;

import dev.mikan.MikanException;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.credentials.CredentialDelivery;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;

/** Erases a conversation, secrets first. The caller holds both of its locks, so nothing starts meanwhile. */
final class Purge {
    private Purge() {}

    static void run(Services services, Conversation conversation) {
        var data = services.data(conversation);
        data.deleteSecrets();
        try {
            if (services.lifecycle() instanceof ManagedLifecycle lifecycle) {
                lifecycle.remove(conversation, true);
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

    /** The sandbox stays. Its jobs end, since they hold secrets, and what mikan put there for the conversation goes. */
    private static void clearUnmanaged(Services services, Conversation conversation) {
        Placement placement = conversation.placement();
        GuestLayout layout = services.backend().layout(placement);
        if (conversation.facts().run().isRecorded()) {
            services.events()
                    .warn("Conversation " + Text.quoted(conversation.id().value())
                            + " also had a sandbox that mikan manages, which " + services.mode()
                            + " cannot reach. Purge it again with that --sandbox and its workspace.");
            // That sandbox could write the home, so process ids found there must not be acted on.
            if (layout.dataDirectory().startsWith(placement.home() + "/")) {
                return;
            }
        }
        if (conversation.lastUse().isEmpty()) {
            return;
        }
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
