package dev.mikan.internal.store.vault;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.Vaults;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The vaults under {@code STATE/vaults}. */
public final class VaultStore implements Vaults {
    private static final String SHARED = "shared";
    private static final Pattern PROFILE = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");
    private static final Pattern KEY = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]*");

    private final StateDirectory state;
    private final Supplier<Settings> settings;
    private final Keys keys;
    private final Optional<String> common;
    private final Consumer<Event> events;
    private final Set<String> reportedMissing = ConcurrentHashMap.newKeySet();

    /** Which vault a conversation has. */
    public interface Keys {
        /** The key that the id has, or would get now. */
        String previewKey(ConversationId id);

        /** The id's key, which is its own from now on. */
        String claimKey(ConversationId id);
    }

    /** @param common the name of the vault that all conversations have, in a mode that has one */
    public VaultStore(
            StateDirectory state,
            Supplier<Settings> settings,
            Keys keys,
            Optional<String> common,
            Consumer<Event> events) {
        this.common = common;
        this.state = state;
        this.settings = settings;
        this.keys = keys;
        this.events = events;
    }

    /** The vault that the commands of this key's conversation get. Keep it: it remembers what it has parsed. */
    public StoredVault forCommands(String key) {
        return forCommands(key, () -> {});
    }

    /** Like {@link #forCommands}, but {@code guard} may refuse each use. For a change it also runs under the vault's lock. */
    public Vault guarded(String key, Runnable guard) {
        return guarded(forCommands(key, guard), guard);
    }

    /** A profile for a login link. Once it is deleted it refuses every use, even if another of that name is made. */
    public Vault sharedForLoginLink(String name) {
        Path file = linksFile(name);
        state.prepare();
        byte[] mark = state.locks()
                .call(
                        "links:" + SHARED,
                        () -> PrivateFiles.read(file).orElseGet(() -> {
                            byte[] made = Hex.random(16).getBytes(StandardCharsets.UTF_8);
                            PrivateFiles.write(file, made);
                            return made;
                        }));
        Runnable guard = () -> {
            if (!Arrays.equals(mark, PrivateFiles.read(file).orElse(null))
                    || !shared(name).exists()) {
                throw new MikanException(Kind.NOT_FOUND, "This link's shared profile was deleted.");
            }
        };
        return guarded(shared(name, guard), guard);
    }

    /** Beside the profile, because mikan 0.5.3 would take a file inside it for a credential. */
    private Path linksFile(String name) {
        return state.vaults().resolve(SHARED).resolve(FileNames.RESERVED + "links-" + checkedProfile(name));
    }

    private static Vault guarded(StoredVault vault, Runnable guard) {
        return new ForwardingVault(() -> {
            guard.run();
            return vault;
        }) {
            @Override
            public String name() {
                return vault.name();
            }

            @Override
            public boolean isCommon() {
                return vault.isCommon();
            }
        };
    }

    private StoredVault forCommands(String key, Runnable beforeChange) {
        return common.map(name -> commonVault(name, beforeChange)).orElseGet(() -> byKey(key, beforeChange));
    }

    private StoredVault commonVault(String name, Runnable beforeChange) {
        return new StoredVault(state, checked(name), true, Optional::empty, beforeChange, events);
    }

    /** A conversation's own vault, whether or not its commands get it in this mode. */
    public StoredVault byKey(String key) {
        return byKey(key, () -> {});
    }

    private StoredVault byKey(String key, Runnable beforeChange) {
        return new StoredVault(state, checked(key), false, this::defaultProfile, beforeChange, events);
    }

    private static String checked(String key) {
        if (!KEY.matcher(key).matches() || key.equalsIgnoreCase(SHARED)) {
            throw new IllegalArgumentException("Not a vault key: " + Text.quoted(key));
        }
        return key;
    }

    @Override
    public Vault conversation(String text) {
        var id = new ConversationId(text);
        if (common.isPresent()) {
            return commonVault(common.get(), () -> {});
        }
        // A look must not take a key that another spelling of the id has its credentials under, so each call asks anew.
        return new ForwardingVault(() -> {
            String key = keys.previewKey(id);
            return byKey(key, () -> {
                if (!keys.claimKey(id).equals(key)) {
                    throw new ForwardingVault.KeyTaken();
                }
            });
        });
    }

    @Override
    public StoredVault shared(String name) {
        return shared(name, () -> {});
    }

    private StoredVault shared(String name, Runnable beforeChange) {
        return new StoredVault(
                state, SHARED + "/" + checkedProfile(name), false, Optional::empty, beforeChange, events);
    }

    private static String checkedProfile(String name) {
        if (!PROFILE.matcher(name).matches()) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(name) + " cannot name a shared profile. Use up to 64 letters, digits, '.', '_' and '-',"
                            + " such as team.");
        }
        return name;
    }

    @Override
    public List<String> sharedNames() {
        return PrivateFiles.entries(state.vaults().resolve(SHARED)).stream()
                .filter(Files::isDirectory)
                .map(directory -> directory.getFileName().toString())
                .filter(PROFILE.asMatchPredicate())
                .toList();
    }

    @Override
    public Vault createShared(String name) {
        StoredVault profile = shared(name);
        if (!profile.create()) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The shared profile " + name + " already exists. Update it, or choose another name.");
        }
        return profile;
    }

    @Override
    public boolean deleteShared(String name) {
        PrivateFiles.delete(linksFile(name));
        return shared(name).delete();
    }

    @Override
    public List<String> copyShared(String name, String conversationId) {
        StoredVault profile = shared(name);
        if (!profile.exists()) {
            throw new MikanException(Kind.NOT_FOUND, "There is no shared profile " + name + ". Create it first.");
        }
        return common.map(vault -> commonVault(vault, () -> {}))
                .orElseGet(() -> byKey(keys.claimKey(new ConversationId(conversationId))))
                .copyFrom(profile);
    }

    private Optional<StoredVault> defaultProfile() {
        return settings.get().defaultSharedVault().flatMap(name -> {
            StoredVault profile = shared(name);
            if (profile.exists()) {
                return Optional.of(profile);
            }
            if (reportedMissing.add(name)) {
                events.accept(new Event.Warning("sandbox.defaultSharedVault names the profile " + name
                        + ", which does not exist. Create it with: mikan vault set --shared " + name + " NAME"));
            }
            return Optional.empty();
        });
    }
}
