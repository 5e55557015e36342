package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StagingNames;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.internal.util.Hex;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Everything that mikan stores for one conversation on the host, apart from what a back end keeps for itself. Whatever acts on all of it goes through this class, so a
 * new kind of data is added here and nowhere else.
 *
 * <p>A purge has two steps. {@link #deleteSecrets} touches only what mikan wrote. {@link #deleteFiles} deletes what
 * commands wrote, which can be slow or fail. Either can be repeated. The claim on the key stays, since other processes
 * may still rely on it, unless the conversation is temporary.
 */
public final class ConversationData {
    /** The records of projected files are not among these: they stay until their sandbox has given the files back. */
    private static final List<String> DELIVERY_KINDS = List.of("mounted", "streamed", "withheld");

    private final StateDirectory state;
    private final Conversation conversation;
    private final VaultStore vaults;
    private final Consumer<Event> events;

    public ConversationData(
            StateDirectory state, Conversation conversation, VaultStore vaults, Consumer<Event> events) {
        this.state = state;
        this.conversation = conversation;
        this.vaults = vaults;
        this.events = events;
    }

    /** The result says whether the conversation has been purged since this call, by any process. */
    public BooleanSupplier watchForPurge() {
        Path file = conversation.loginLinksFile();
        byte[] secret = state.locks()
                .call(
                        "links:" + conversation.key(),
                        () -> PrivateFiles.read(file).orElseGet(() -> {
                            conversation.checkExists();
                            byte[] made = Hex.random(16).getBytes(UTF_8);
                            PrivateFiles.write(file, made);
                            return made;
                        }));
        return () -> !Arrays.equals(secret, PrivateFiles.read(file).orElse(null));
    }

    /** The vault that its commands get, for a login link. Once the conversation is purged, it refuses every use. */
    public Vault vaultForLoginLink() {
        BooleanSupplier purged = watchForPurge();
        return vaults.guarded(conversation.key(), () -> {
            if (purged.getAsBoolean()) {
                throw new MikanException(
                        Kind.NOT_FOUND, "This link's conversation was purged. Send /login again for a new link.");
            }
        });
    }

    /** Ends its tokens, login links and previews, so that nothing can be stored again, and then deletes its allowed hosts and its own vault. */
    public void deleteSecrets() {
        delete(StateDirectory.tokens(state.root(), StateDirectory.tokenScope(conversation.id())));
        PrivateFiles.delete(conversation.loginLinksFile());
        PrivateFiles.delete(StateDirectory.unheardCalls(state.root(), conversation.key()));
        conversation.previews().deleteAll();
        conversation.allowedHosts().delete();
        if (vaults.byKey(conversation.key()).delete()) {
            events.accept(new Event.Deleted(conversation.id(), state.vaults().resolve(conversation.key())));
        }
        // The directory itself stays for now, since a running sandbox may have it mounted.
        PrivateFiles.entries(conversation.placement().credentials()).forEach(PrivateFiles::delete);
    }

    /** Deletes its snapshots, home and records and, if {@code workspace} is given, its directory there. */
    public void deleteFiles(Optional<Workspace> workspace) {
        // First, so that no restore is left to be finished.
        delete(state.snapshots(conversation.key()));
        for (String name : StagingNames.ofDirectory(conversation.key()).all()) {
            workspace.ifPresent(found -> PrivateFiles.delete(found.root().resolve(name)));
        }
        for (String name : StagingNames.ofHome(conversation.key()).all()) {
            PrivateFiles.delete(conversation.placement().home().resolveSibling(name));
        }
        workspace.ifPresent(
                found -> delete(found.root().resolve(conversation.placement().directoryName())));
        delete(conversation.placement().home());
        delete(conversation.placement().credentials());
        PrivateFiles.delete(state.uploads(conversation.key()));
        DELIVERY_KINDS.forEach(kind -> PrivateFiles.delete(state.deliveryRecord(conversation.key(), kind)));
        conversation.blockedHosts().delete();
        conversation.startedJobs().delete();
        // A killed mikan may have left the text of its commands.
        var unused = new PublishedActivity(state).liveOwners();
        conversation.markPurged();
        // Last, since a measurement in progress takes its result back only once it sees the mark.
        conversation.diskUse().delete();
    }

    private void delete(Path path) {
        // Not Files.exists, which is also false for a path that cannot be reached.
        if (!Files.notExists(path, NOFOLLOW_LINKS)) {
            PrivateFiles.delete(path);
            events.accept(new Event.Deleted(conversation.id(), path));
        }
    }
}
