package dev.mikan.internal.store.conversation;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Gives each id a key that no other id has, now or later, in any process. */
public final class Conversations {
    private final StateDirectory state;
    private final Predicate<String> isCommonVault;

    /** @param isCommonVault tells the names that modes with a common vault use, which no conversation gets as its key */
    public Conversations(StateDirectory state, Predicate<String> isCommonVault) {
        this.isCommonVault = isCommonVault;
        this.state = state;
    }

    /** The conversation, if it has claimed a key. */
    public Optional<Conversation> find(ConversationId id) {
        String plain = Keys.plain(id);
        return (Keys.isUsable(plain) ? Stream.of(plain, Keys.hashed(id)) : Stream.of(Keys.hashed(id)))
                .filter(key -> owner(key).equals(Optional.of(id)))
                .findFirst()
                .map(key -> new Conversation(state, id, key));
    }

    /** The conversation with the key that it has or would get now. Nothing is recorded. */
    public Conversation preview(ConversationId id) {
        return find(id).orElseGet(() -> {
            String plain = Keys.plain(id);
            boolean free = Keys.isUsable(plain)
                    && !isCommonVault.test(plain)
                    && owner(plain).orElse(id).equals(id);
            return new Conversation(state, id, free ? plain : Keys.hashed(id));
        });
    }

    /** The conversation, whose key is recorded if this is its first use. */
    public Conversation claim(ConversationId id) {
        return find(id).orElseGet(() -> {
            state.prepare();
            return state.locks().call("claim:" + Keys.plain(id), () -> find(id).orElseGet(() -> record(preview(id))));
        });
    }

    /** The conversations that own these keys. */
    public List<Conversation> byKeys(Collection<String> keys) {
        return keys.stream()
                .flatMap(key -> owner(key).map(id -> new Conversation(state, id, key)).stream())
                .toList();
    }

    /** The names of the conversations' directories in a workspace. */
    public List<String> directoryNames(Path workspace) {
        return byKeys(keys()).stream()
                .map(one -> one.placement().directoryName())
                .toList();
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

    /** Gives each conversation's vault its key. */
    public VaultStore.Keys vaultKeys() {
        return new VaultStore.Keys() {
            @Override
            public String preview(String text) {
                var id = new ConversationId(text);
                // A vault that must first be moved to its new key shows only once it has been.
                return hasOldVault(id)
                        ? claim(text)
                        : Conversations.this.preview(id).key();
            }

            @Override
            public String claim(String text) {
                return Conversations.this.claim(new ConversationId(text)).key();
            }
        };
    }

    /** The claimed keys, sorted. */
    public List<String> keys() {
        return PrivateFiles.entries(Conversation.directory(state)).stream()
                .map(entry -> entry.getFileName().toString())
                .toList();
    }

    private Conversation record(Conversation conversation) {
        if (owner(conversation.key()).isPresent()) {
            throw new MikanException(
                    MikanException.Kind.CONFLICT,
                    "Another conversation has the key " + conversation.key() + ". Use another id.");
        }
        adoptOldVault(conversation);
        PrivateFiles.write(
                Conversation.factsFile(state, conversation.key()),
                Facts.fresh(conversation.id()).format());
        return conversation;
    }

    /** mikan 0.5.3 has vaults under plain keys that are too long or reserved here. The first id to come takes it. */
    private boolean hasOldVault(ConversationId id) {
        String plain = Keys.plain(id);
        return Keys.isConversationVault(plain)
                && !isCommonVault.test(plain)
                && !Keys.isUsable(plain)
                && Files.isDirectory(oldVault(id));
    }

    private Path oldVault(ConversationId id) {
        return state.root().resolve("vaults").resolve(Keys.plain(id));
    }

    private void adoptOldVault(Conversation conversation) {
        if (hasOldVault(conversation.id())) {
            Path old = oldVault(conversation.id());
            try {
                Files.move(old, old.resolveSibling(conversation.key()), StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException e) {
                throw PrivateFiles.failure("rename", old, e);
            }
        }
    }

    private Optional<ConversationId> owner(String key) {
        Path file = Conversation.factsFile(state, key);
        return PrivateFiles.read(file).map(content -> Facts.parse(content, file).id());
    }
}
