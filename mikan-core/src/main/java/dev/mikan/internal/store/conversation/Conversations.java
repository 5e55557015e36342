package dev.mikan.internal.store.conversation;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Gives each id a key that no other id has, now or later, in any process. */
public final class Conversations implements VaultStore.Keys {
    private final StateDirectory state;
    private final Predicate<String> isCommonVault;
    private final KeyOwners owners;

    /** @param isCommonVault tells the names that modes with a common vault use, which no conversation gets as its key */
    public Conversations(StateDirectory state, Predicate<String> isCommonVault) {
        this.state = state;
        this.isCommonVault = isCommonVault;
        this.owners = new KeyOwners(state);
    }

    /** The conversation, if it has claimed a key. */
    public Optional<Conversation> find(ConversationId id) {
        // The hashed key first, so that damage to another id's record under the plain one does not matter.
        return Stream.concat(
                        Stream.of(Keys.hashed(id)), Stream.of(Keys.plain(id)).filter(Keys::isUsable))
                .filter(key -> owners.find(key).equals(Optional.of(id)))
                .findFirst()
                .map(key -> new Conversation(state, id, key));
    }

    /** The conversation with the key that it has or would get now. Nothing is recorded. */
    public Conversation preview(ConversationId id) {
        return find(id).orElseGet(() -> {
            String plain = Keys.plain(id);
            boolean free = Keys.isUsable(plain)
                    && !isCommonVault.test(plain)
                    && id.isTemporary() == new ConversationId(plain).isTemporary()
                    && owners.findOrRefuse(plain).orElse(id).equals(id);
            return new Conversation(state, id, free ? plain : Keys.hashed(id));
        });
    }

    /** The conversation, whose key is recorded if this is its first use. */
    public Conversation claim(ConversationId id) {
        Optional<Conversation> known = find(id);
        if (id.isTemporary()) {
            return known.orElseThrow(() -> Conversation.gone(id));
        }
        if (known.isEmpty()) {
            state.prepare();
            return state.locks().call("claim:" + Keys.plain(id), () -> find(id).orElseGet(() -> record(preview(id))));
        }
        try {
            owners.record(known.get());
        } catch (MikanException e) {
            // One record is enough to work with, so a full disk need not stop the conversation.
        }
        return known.get();
    }

    /** The only way in which a temporary id gets its key. So a use that comes after its purge cannot bring it back. */
    public void createTemporary(ConversationId id) {
        state.raiseFormat();
        new Conversation(state, id, Keys.plain(id)).createFacts();
    }

    /** The claimed keys, sorted. */
    public List<String> keys() {
        return PrivateFiles.entries(Conversation.directory(state)).stream()
                .filter(Files::isDirectory)
                .map(entry -> entry.getFileName().toString())
                .toList();
    }

    /** The keys that have {@link StartedJobs}. */
    public List<String> keysWithStartedJobs() {
        return keys().stream()
                .filter(key -> {
                    String[] names = Conversation.startedJobsDirectory(state, key)
                            .toFile()
                            .list();
                    return names != null && names.length > 0;
                })
                .toList();
    }

    /** The conversations that own these keys. One whose record is damaged is left out, and {@code onDamage} is told. */
    public List<Conversation> byKeys(Collection<String> keys, Consumer<String> onDamage) {
        var found = new ArrayList<Conversation>();
        for (String key : keys) {
            try {
                owners.findOrRefuse(key).ifPresent(id -> found.add(new Conversation(state, id, key)));
            } catch (MikanException e) {
                onDamage.accept(String.valueOf(e.getMessage()));
            }
        }
        return found;
    }

    /** The names of the conversations' directories in a workspace. Where a record is damaged, all that could be its. */
    public Set<String> directoryNames(Path workspace) {
        var damaged = new HashSet<>(keys());
        var names = new HashSet<String>();
        for (Conversation conversation : byKeys(List.copyOf(damaged), fault -> {})) {
            damaged.remove(conversation.key());
            names.add(conversation.placement().directoryName());
        }
        PrivateFiles.entries(workspace).stream()
                .map(entry -> entry.getFileName().toString())
                .filter(name -> damaged.contains(name) || damaged.contains(Keys.plain(name)))
                .forEach(names::add);
        return names;
    }

    /** Whether more than this many keys are claimed. It reads no further than that. */
    public boolean hasMoreThan(int count) {
        try (Stream<Path> entries = Files.list(Conversation.directory(state))) {
            return entries.limit(count + 1L).count() > count;
        } catch (NoSuchFileException e) {
            return false;
        } catch (IOException e) {
            throw PrivateFiles.failure("list", Conversation.directory(state), e);
        }
    }

    @Override
    public String previewKey(ConversationId id) {
        // A vault that must first be moved to its new key shows only once it has been.
        return (hasOldVault(id) ? claim(id) : preview(id)).key();
    }

    @Override
    public String claimKey(ConversationId id) {
        return claim(id).key();
    }

    private Conversation record(Conversation conversation) {
        if (owners.find(conversation.key()).isPresent()) {
            throw new MikanException(
                    Kind.CONFLICT, "Another conversation has the key " + conversation.key() + ". Use another id.");
        }
        if (hasOldVault(conversation.id())) {
            Path old = state.vaults().resolve(Keys.plain(conversation.id()));
            try {
                Files.move(old, old.resolveSibling(conversation.key()), StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException e) {
                throw PrivateFiles.failure("rename", old, e);
            }
        }
        owners.record(conversation);
        return conversation;
    }

    /** mikan 0.5.3 has vaults under plain keys that are too long or reserved here. The first id to come takes it. */
    private boolean hasOldVault(ConversationId id) {
        String plain = Keys.plain(id);
        return Keys.isConversationVault(plain)
                && !Keys.isUsable(plain)
                && !isCommonVault.test(plain)
                && Files.isDirectory(state.vaults().resolve(plain));
    }
}
