package dev.mikan.internal.store.vault;

import dev.mikan.EnvName;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OAuthGrant;
import dev.mikan.SecretMask;
import dev.mikan.Vault;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultDirectory.NewFile;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A vault on disk. Safe for use from several threads and processes.
 *
 * <p>A vault exists once its directory does. Until then it shows the default profile, and the first command or change
 * copies that profile.
 */
public final class StoredVault implements Vault {
    private static final int MAX_IMPORT_BYTES = 8 << 20;

    private final StateDirectory state;
    private final String name;
    private final boolean common;
    private final VaultDirectory directory;
    private final Supplier<Optional<StoredVault>> defaultProfile;
    private final Runnable beforeChange;
    private final Consumer<Event> events;
    private volatile @Nullable VaultSnapshot last;

    StoredVault(
            StateDirectory state,
            String name,
            boolean common,
            Supplier<Optional<StoredVault>> defaultProfile,
            Runnable beforeChange,
            Consumer<Event> events) {
        this.beforeChange = beforeChange;
        this.state = state;
        this.name = name;
        this.common = common;
        this.directory = new VaultDirectory(state.vaults().resolve(name));
        this.defaultProfile = defaultProfile;
        this.events = events;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public boolean isCommon() {
        return common;
    }

    /** What a command gets now. While the vault is unchanged it is the same object, so nothing is parsed twice. */
    public VaultSnapshot snapshot() {
        applyDefaultProfile();
        return read(directory);
    }

    /** For the gateway, at each request. It reads one file, and never makes the vault, which a purge may have deleted. */
    public List<BoundSecret> boundSecrets() {
        return variablesNow().boundSecrets();
    }

    /** A snapshot whose files may be out of date. */
    VaultSnapshot variablesNow() {
        VaultSnapshot known = last;
        return known != null && known.hasEnvFile(directory.envBytes()) ? known : read(directory);
    }

    @Override
    public List<String> envNames() {
        return List.copyOf(visible().envNames());
    }

    @Override
    public void putEnv(String name, String value) {
        putEnv(Map.of(name, value));
    }

    @Override
    public void putEnv(Map<String, String> variables) {
        putEnv(variables, Map.of());
    }

    @Override
    public void putEnv(Map<String, String> variables, Map<String, List<String>> hosts) {
        put(variables, hosts, Set.of(), List.of());
    }

    @Override
    public void putGrant(OAuthGrant grant, List<String> hosts) {
        var variables = new TreeMap<String, String>();
        var bound = new TreeMap<String, List<String>>();
        var stale = new HashSet<String>();
        grant.accessNames().forEach(key -> variables.put(key, grant.tokens().access()));
        if (!hosts.isEmpty()) {
            grant.accessNames().forEach(key -> bound.put(key, hosts));
        }
        grant.refreshName()
                .ifPresent(key -> grant.tokens()
                        .refresh()
                        .ifPresentOrElse(token -> variables.put(key, token), () -> stale.add(key)));
        put(
                variables,
                bound,
                stale,
                RefreshLine.of(grant, Hex.random(8), Instant.now()).stream().toList());
    }

    /** Changes the variables by the text of the file as it is under the lock. It never makes the vault. */
    void changeEnv(Function<String, EnvChange> decide) {
        EnvChange made = locked(() -> {
            EnvChange change = exists() ? decide.apply(directory.envText(directory.envBytes())) : EnvChange.NONE;
            change.values().forEach((key, value) -> new EnvName(key).checkValue(value));
            if (!change.isEmpty()) {
                directory.store(change, List.of());
            }
            return change;
        });
        made.values().keySet().forEach(key -> announce("set", key));
    }

    private void put(
            Map<String, String> variables,
            Map<String, List<String>> hosts,
            Set<String> removed,
            List<RefreshLine> renewals) {
        var checked = new TreeMap<String, String>();
        variables.forEach((key, value) -> checked.put(key, new EnvName(key).checkValue(value)));
        var rules = new TreeMap<String, List<HostRule>>();
        hosts.forEach((key, names) -> rules.put(key, checkBinding(key, checked.get(key), names)));
        if (checked.isEmpty()) {
            return;
        }
        applyDefaultProfile();
        Map<String, String> bindings = locked(() -> {
            Set<String> before = directory.hosts().keySet();
            directory.store(new EnvChange(checked, rules, removed, false, renewals), List.of());
            Set<String> after = directory.hosts().keySet();
            var actions = new TreeMap<String, String>();
            for (String key : checked.keySet()) {
                if (after.contains(key) && (rules.containsKey(key) || !before.contains(key))) {
                    actions.put(key, "bind");
                } else if (before.contains(key) && !after.contains(key)) {
                    actions.put(key, "unbind");
                }
            }
            return actions;
        });
        checked.keySet().forEach(key -> announce("set", key));
        bindings.forEach((key, action) -> announce(action, key));
    }

    private static List<HostRule> checkBinding(String name, @Nullable String value, List<String> hosts) {
        if (value == null) {
            throw new MikanException(
                    Kind.INVALID,
                    "The hosts of " + new EnvName(name) + " change only along with its value. Give both.");
        }
        if (!hosts.isEmpty()) {
            var unused = Bindings.checkValue(name, value);
        }
        return Bindings.parseHosts(hosts);
    }

    @Override
    public Map<String, List<String>> hosts() {
        return Collections.unmodifiableMap(visible().hosts());
    }

    @Override
    public boolean removeEnv(String name) {
        String key = new EnvName(name).value();
        boolean removed = envNames().contains(key)
                && changeIf(() -> {
                    boolean present = directory.envNames().contains(key);
                    if (present) {
                        directory.store(EnvChange.remove(key), List.of());
                    }
                    return present;
                });
        if (removed) {
            announce("unset", key);
        }
        return removed;
    }

    @Override
    public List<String> importEnv(byte[] content, String source) {
        if (content.length > MAX_IMPORT_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE, Text.line(source) + " is over the limit of 8 MiB. Check that it is a .env file.");
        }
        Map<String, String> variables = DotEnv.parse(content, source);
        putEnv(variables);
        return variables.keySet().stream().sorted().toList();
    }

    @Override
    public List<StoredFile> files() {
        return visible().files().stream()
                .map(file -> new StoredFile(file.name(), file.target()))
                .toList();
    }

    @Override
    public void putFile(String name, byte[] content) {
        store(
                name,
                content,
                () -> directory.files().stream()
                        .filter(file -> file.name().equals(name))
                        .map(CredentialFile::target)
                        .findFirst()
                        .orElse(FileNames.defaultTarget(name)));
    }

    @Override
    public void putFile(String name, byte[] content, String target) {
        String checked = FileNames.checkTarget(target, FileNames.checkName(name));
        store(name, content, () -> checked);
    }

    @Override
    public PlacedFile placeFile(String name, byte[] content, String target) {
        if (content.length > MAX_FILE_BYTES) {
            throw CredentialFile.tooLarge(name);
        }
        // Also before the lock, so that a refusal makes no vault.
        var unused = new FilePlaces(visible().files()).place(name, target);
        applyDefaultProfile();
        PlacedFile placed = locked(() -> {
            PlacedFile found = new FilePlaces(directory.files()).place(name, target);
            directory.store(
                    EnvChange.NONE,
                    List.of(new NewFile(found.file().name(), found.file().target(), () -> content)));
            return found;
        });
        announce("put", placed.file().name());
        return placed;
    }

    private void store(String file, byte[] content, Supplier<String> target) {
        String checked = FileNames.checkName(file);
        if (content.length > MAX_FILE_BYTES) {
            throw CredentialFile.tooLarge(checked);
        }
        change(() -> directory.store(EnvChange.NONE, List.of(new NewFile(checked, target.get(), () -> content))));
        announce("put", checked);
    }

    @Override
    public boolean removeFile(String name) {
        String checked = FileNames.checkName(name.replaceFirst("/$", ""));
        boolean removed = visible().exists() && changeIf(() -> directory.remove(checked));
        if (removed) {
            announce("remove", checked);
        }
        return removed;
    }

    @Override
    public SecretMask mask() {
        return read(visible()).mask();
    }

    boolean exists() {
        return directory.exists();
    }

    /** Returns whether it was missing. */
    boolean create() {
        boolean created = changeIf(() -> {
            boolean missing = !exists();
            PrivateFiles.createDirectories(directory.root());
            return missing;
        });
        if (created) {
            announce("create", name);
        }
        return created;
    }

    /** Deletes the whole vault, and returns whether it was there. It renames first, so that a crash leaves all or none. */
    public boolean delete() {
        boolean deleted = state.root().toFile().exists()
                && locked(() -> {
                    PrivateFiles.delete(scratch());
                    boolean present = exists();
                    if (present) {
                        StagedWrites.move(directory.root(), scratch());
                        PrivateFiles.delete(scratch());
                    }
                    return present;
                });
        if (deleted) {
            announce("delete", name);
        }
        return deleted;
    }

    /** Copies a profile over what is here, and returns the names copied. */
    List<String> copyFrom(StoredVault profile) {
        applyDefaultProfile();
        List<String> names = locked(() -> profile.copyTo(directory));
        announce("copy", profile.name);
        return names;
    }

    /** The caller holds the other vault's lock. A profile's lock is always the second, so the two cannot deadlock. */
    private List<String> copyTo(VaultDirectory other) {
        return locked(() -> {
            VaultSnapshot snapshot = read(directory);
            var variables = new TreeMap<>(snapshot.variables());
            var hosts = new TreeMap<String, List<HostRule>>();
            for (BoundSecret secret : snapshot.boundSecrets()) {
                variables.put(secret.name(), secret.value());
                hosts.put(secret.name(), secret.hosts());
            }
            var places = new FilePlaces(other.files());
            var files = new ArrayList<NewFile>();
            for (CredentialFile file : directory.files()) {
                files.add(new NewFile(
                        places.nameFor(file.name(), file.target()),
                        file.target(),
                        () -> file.read().orElseThrow()));
            }
            Optional<String> profile = Optional.of(name.substring(name.indexOf('/') + 1));
            List<RefreshLine> renewals = snapshot.renewals().stream()
                    .map(line -> line.withoutToken(profile))
                    .toList();
            other.store(new EnvChange(variables, hosts, Set.of(), true, renewals), files);
            return Stream.concat(variables.keySet().stream(), files.stream().map(NewFile::name))
                    .toList();
        });
    }

    /** The copy is built aside and renamed into place, so it happens whole and once. */
    private void applyDefaultProfile() {
        if (exists()) {
            return;
        }
        defaultProfile.get().ifPresent(profile -> {
            boolean copied = locked(() -> {
                if (exists()) {
                    return false;
                }
                try {
                    PrivateFiles.delete(scratch());
                    var unused = profile.copyTo(new VaultDirectory(scratch()));
                    StagedWrites.move(scratch(), directory.root());
                    return true;
                } finally {
                    PrivateFiles.delete(scratch());
                }
            });
            if (copied) {
                announce("copy", profile.name);
            }
        });
    }

    private VaultDirectory visible() {
        return exists()
                ? directory
                : defaultProfile.get().map(profile -> profile.directory).orElse(directory);
    }

    private VaultSnapshot read(VaultDirectory source) {
        var now = new VaultSnapshot(
                source,
                fault -> events.accept(
                        new Event.Warning("The vault " + name + " has a variable that commands do not get. " + fault)));
        VaultSnapshot known = last;
        if (known == null || !known.hasSameContent(now)) {
            known = now;
            last = known;
        }
        return known;
    }

    private Path scratch() {
        return directory
                .root()
                .resolveSibling(PrivateFiles.TEMPORARY_PREFIX + directory.root().getFileName());
    }

    private void change(Runnable work) {
        var unused = changeIf(() -> {
            work.run();
            return true;
        });
    }

    private boolean changeIf(Supplier<Boolean> work) {
        applyDefaultProfile();
        return locked(work);
    }

    private <T> T locked(Supplier<T> work) {
        state.prepare();

        // In lower case, because two spellings are one directory on some file systems.
        return state.locks().call("vault/" + name.toLowerCase(Locale.ROOT), () -> {
            beforeChange.run();
            return work.get();
        });
    }

    private void announce(String action, String subject) {
        events.accept(new Event.VaultChanged(name, action, subject));
    }
}
