package dev.mikan.internal.guest.credentials;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.Vault;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.CredentialFile;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.vault.VaultSnapshot;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Brings one conversation's credentials to its sandbox. Safe for use from several threads and processes.
 *
 * <p>Files work the same way in every mode: the sandbox has a directory of copies, mounted or sent over the command
 * stream, and each target is a symbolic link into it. So the directories around a target stay writable, a secret never
 * lands in the workspace, and mikan can tell its own files from the user's.
 */
public final class CredentialDelivery {
    /** A file this young can change again without its time changing, so its content is compared too. */
    private static final Duration CLOCK_TICK = Duration.ofSeconds(2);

    /** Without an open shell, mikan cannot tell that a quiet sandbox was recycled, so it checks after this long. */
    private static final Duration RECHECK_AFTER = Duration.ofMinutes(1);

    /** A record's version while a delivery is under way, or after it failed. */
    private static final String INCOMPLETE = "unsettled";

    private final StateDirectory state;
    private final StoredVault vault;
    private final Placement placement;
    private final GuestLayout layout;
    private final Set<Capability> capabilities;
    private final Path recordFile;
    private final AtomicLong resets = new AtomicLong();
    private volatile Listing listing = new Listing(List.of(), List.of(), "", true);
    private volatile @Nullable Delivery last;
    private volatile @Nullable Variables variables;
    private volatile long lastUse = System.nanoTime();

    /** The vault's files, read. {@code settled} says that their times can be trusted to show the next change. */
    private record Listing(List<CredentialFile> files, List<CredentialCopy> copies, String version, boolean settled) {}

    /** A delivery that this object made. It holds for as long as the first four stay the same. */
    private record Delivery(
            String version, boolean enabled, long resets, DeliveryRecord record, DeliveryResult delivered) {}

    private record Variables(Map<String, String> stored, Delivery delivery, Map<String, String> complete) {}

    public CredentialDelivery(
            StateDirectory state,
            StoredVault vault,
            Placement placement,
            GuestLayout layout,
            Set<Capability> capabilities) {
        this.state = state;
        this.vault = vault;
        this.placement = placement;
        this.layout = layout;
        this.capabilities = Set.copyOf(capabilities);
        this.recordFile = state.deliveryRecord(vault.name(), kind(layout, capabilities));
    }

    /**
     * Conversations that share a vault share a sandbox, and so a record. But a vault may serve several modes, and of
     * those only the ones with a mount share their copies.
     */
    private static String kind(GuestLayout layout, Set<Capability> capabilities) {
        if (capabilities.contains(Capability.VAULT_FILES)) {
            return layout.credentialsMount().isPresent() ? "mounted" : "streamed";
        }
        if (capabilities.contains(Capability.PROJECTED_FILES)) {
            return layout.ownHome() ? "projected-to-own-home" : "projected";
        }
        return "withheld";
    }

    /**
     * Brings the sandbox's file credentials up to date, and returns the variables for a command. With nothing changed
     * it runs nothing in the sandbox.
     *
     * @param notices is told, once, of files that are stored but not delivered
     */
    public Map<String, String> prepare(
            VaultSnapshot snapshot, boolean projectFiles, GuestCommands guest, Consumer<String> notices) {
        boolean enabled = capabilities.contains(Capability.VAULT_FILES)
                || (capabilities.contains(Capability.PROJECTED_FILES) && projectFiles);
        if (!capabilities.contains(Capability.STREAMING)) {
            long now = System.nanoTime();
            if (now - lastUse > RECHECK_AFTER.toNanos()) {
                reset();
            }
            lastUse = now;
        }
        Delivery current = upToDate(snapshot, enabled);
        if (current == null) {
            current = state.locks().call("delivery/" + vault.name(), () -> {
                // Read anew, so that a caller who waited here does not put back what a later one replaced.
                VaultSnapshot now = vault.snapshot();
                Delivery meanwhile = upToDate(now, enabled);
                return meanwhile != null ? meanwhile : deliver(now, enabled, guest, notices);
            });
        }
        return capabilities.contains(Capability.VAULT_ENV) ? variables(snapshot.variables(), current) : Map.of();
    }

    /** Removes all delivered copies and links from the sandbox, or throws. */
    public void takeBack(GuestCommands guest) {
        state.locks().run("delivery/" + vault.name(), () -> {
            List<String> targets = DeliveryRecord.read(recordFile).targets();
            DeliveryResult result =
                    targets.isEmpty() ? DeliveryResult.NOTHING : links(guest).deliver(List.of(), targets);
            if (!result.complete()) {
                throw new MikanException(MikanException.Kind.UNAVAILABLE, String.join(" ", result.problems()));
            }
            PrivateFiles.delete(recordFile);
        });
    }

    /** Says that the sandbox may have been restarted or replaced, so that the next command checks its files. */
    public void reset() {
        resets.incrementAndGet();
    }

    private @Nullable Delivery upToDate(VaultSnapshot snapshot, boolean enabled) {
        long resetCount = resets.get();
        String version = list(snapshot).version();
        DeliveryRecord record = DeliveryRecord.read(recordFile);
        Delivery known = last;
        if (known != null
                && known.version().equals(version)
                && known.enabled() == enabled
                && known.resets() == resetCount
                && known.record().equals(record)) {
            return known;
        }
        if (version.isEmpty() && record.equals(DeliveryRecord.NONE) && !(enabled && layout.ownHome())) {
            known = new Delivery(version, enabled, resetCount, record, DeliveryResult.NOTHING);
            last = known;
            return known;
        }
        return null;
    }

    private Listing list(VaultSnapshot snapshot) {
        Listing known = listing;
        List<CredentialFile> files = snapshot.files();
        if (!known.settled() || !known.files().equals(files)) {
            Instant now = Instant.now();
            boolean settled = files.stream()
                    .allMatch(file -> Duration.between(file.modified().toInstant(), now)
                                    .abs()
                                    .compareTo(CLOCK_TICK)
                            > 0);
            List<CredentialCopy> copies = files.stream()
                    .flatMap(file -> CredentialCopy.of(file).stream())
                    .toList();
            String stamps = copies.stream().map(CredentialCopy::stamp).collect(Collectors.joining());
            known = new Listing(files, copies, copies.isEmpty() ? "" : Hex.sha256(stamps), settled);
            listing = known;
        }
        return known;
    }

    private Delivery deliver(VaultSnapshot snapshot, boolean enabled, GuestCommands guest, Consumer<String> notices) {
        state.prepare();
        long resetCount = resets.get();
        Listing stored = list(snapshot);
        var problems = new ArrayList<String>();
        List<CredentialCopy> copies = deliverable(stored.copies(), enabled, problems);
        String version = copies.isEmpty() ? "" : stored.version();
        List<String> targets = copies.stream().map(copy -> copy.file().target()).toList();

        DeliveryRecord before = DeliveryRecord.read(recordFile);
        List<String> stale = before.targets().stream()
                .filter(target -> !targets.contains(target))
                .toList();
        DeliveryRecord during = before;
        if (!before.version().equals(version)) {
            // Recorded first, so that whatever a crash leaves in the sandbox is taken back later.
            during = new DeliveryRecord(
                    INCOMPLETE,
                    before.noticesHash(),
                    Stream.concat(stale.stream(), targets.stream()).toList());
            during.replace(before, recordFile);
        }
        DeliveryResult delivered = DeliveryResult.NOTHING;
        if (!during.targets().isEmpty() || (enabled && layout.ownHome())) {
            if (layout.credentialsMount().isPresent()) {
                MountedCopies.update(placement.credentials(), copies);
            }
            delivered = links(guest).deliver(copies, stale);
            if (enabled && layout.ownHome() && delivered.home().isEmpty()) {
                throw new MikanException(MikanException.Kind.UNAVAILABLE, String.join(" ", delivered.problems()));
            }
        }
        problems.addAll(delivered.problems());

        String noticesHash = problems.isEmpty() ? "" : Hex.sha256(stored.version() + problems);
        DeliveryRecord after = delivered.complete()
                ? new DeliveryRecord(version, noticesHash, targets)
                : new DeliveryRecord(during.version(), noticesHash, during.targets());
        after.replace(during, recordFile);
        if (!noticesHash.equals(before.noticesHash())) {
            problems.forEach(notices);
        }
        var result = new Delivery(stored.version(), enabled, resetCount, after, delivered);
        last = result;
        return result;
    }

    private List<CredentialCopy> deliverable(List<CredentialCopy> copies, boolean enabled, List<String> problems) {
        if (!enabled && !copies.isEmpty()) {
            problems.add("The vault's file credentials are stored, but not delivered: "
                    + (capabilities.contains(Capability.PROJECTED_FILES)
                            ? "set sandbox.projectFiles to true to copy them into this sandbox."
                            : "this mode gives commands none. Use image:, local or kubernetes:."));
            return List.of();
        }
        var fit = new ArrayList<CredentialCopy>();
        for (CredentialCopy copy : copies) {
            CredentialFile file = copy.file();
            if (file.size() > Vault.MAX_FILE_BYTES || file.target().chars().anyMatch(Character::isISOControl)) {
                problems.add("The file credential " + Text.quoted(file.name()) + " is not delivered: it is over the"
                        + " limit of 10 MiB, or its name holds a control character. Remove it from the vault.");
            } else {
                fit.add(copy);
            }
        }
        return fit;
    }

    private GuestLinks links(GuestCommands guest) {
        String ownHome = layout.ownHome() ? layout.dataDirectory() + "/home" : "";
        String location = capabilities.contains(Capability.VAULT_FILES) ? "memory" : "home";
        return layout.credentialsMount()
                .map(mount -> new GuestLinks(guest, "mount", mount, ownHome))
                .orElseGet(() -> new GuestLinks(guest, location, state.instance() + "-" + vault.name(), ownHome));
    }

    @SuppressWarnings("ReferenceEquality") // Both are the same objects for as long as nothing has changed.
    private Map<String, String> variables(Map<String, String> stored, Delivery current) {
        Variables known = variables;
        if (known == null || known.stored() != stored || known.delivery() != current) {
            boolean ownHome = current.enabled() && layout.ownHome();
            known = new Variables(stored, current, ToolVariables.complete(stored, current.delivered(), ownHome));
            variables = known;
        }
        return known.complete();
    }
}
