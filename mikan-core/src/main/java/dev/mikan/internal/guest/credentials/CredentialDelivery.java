package dev.mikan.internal.guest.credentials;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.Vault;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.CredentialFile;
import dev.mikan.internal.store.vault.StoredVault;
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

    /** With no open stream, nothing tells that a quiet sandbox was recycled. */
    private static final Duration UNWATCHED = Duration.ofMinutes(1);

    /** A receipt's version while a delivery is under way, or after it failed. */
    private static final String UNSETTLED = "unsettled";

    private final StateDirectory state;
    private final StoredVault vault;
    private final Placement placement;
    private final GuestLayout layout;
    private final Set<Capability> capabilities;
    private final Path receiptFile;
    private final AtomicLong resets = new AtomicLong();
    private volatile Listing listing = new Listing(List.of(), List.of(), "", true);
    private volatile @Nullable Done done;
    private volatile @Nullable Variables variables;
    private volatile long lastUse = System.nanoTime();

    /** The vault's files, read. {@code settled} says that their times can be trusted to show the next change. */
    private record Listing(List<CredentialFile> files, List<Parcel> parcels, String version, boolean settled) {}

    /** A delivery that this object made. It holds for as long as the first four stay the same. */
    private record Done(String version, boolean enabled, long resets, Receipt receipt, Delivered delivered) {}

    private record Variables(Map<String, String> stored, Done done, Map<String, String> complete) {}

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
        this.receiptFile = state.root().resolve("deliveries").resolve(vault.name() + "." + way(layout, capabilities));
    }

    /**
     * Conversations that share a vault share a sandbox, and so a receipt. But a vault may serve several modes, and of
     * those only the ones with a mount share their copies.
     */
    private static String way(GuestLayout layout, Set<Capability> capabilities) {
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
    public Map<String, String> prepare(Settings settings, GuestCommands guest, Consumer<String> notices) {
        boolean enabled = capabilities.contains(Capability.VAULT_FILES)
                || (capabilities.contains(Capability.PROJECTED_FILES) && settings.projectFiles());
        if (!capabilities.contains(Capability.STREAMING)) {
            long now = System.nanoTime();
            if (now - lastUse > UNWATCHED.toNanos()) {
                reset();
            }
            lastUse = now;
        }
        Done current = upToDate(enabled);
        if (current == null) {
            current = state.locks().call("delivery/" + vault.name(), () -> {
                Done meanwhile = upToDate(enabled);
                return meanwhile != null ? meanwhile : deliver(enabled, guest, notices);
            });
        }
        return capabilities.contains(Capability.VAULT_ENV) ? variables(current) : Map.of();
    }

    /** Says that the sandbox may have been restarted or replaced, so that the next command checks its files. */
    public void reset() {
        resets.incrementAndGet();
    }

    private @Nullable Done upToDate(boolean enabled) {
        long resetCount = resets.get();
        String version = list().version();
        Receipt receipt = Receipt.read(receiptFile);
        Done known = done;
        if (known != null
                && known.version().equals(version)
                && known.enabled() == enabled
                && known.resets() == resetCount
                && known.receipt().equals(receipt)) {
            return known;
        }
        if (version.isEmpty() && receipt.equals(Receipt.NONE) && !(enabled && layout.ownHome())) {
            known = new Done(version, enabled, resetCount, receipt, Delivered.NOTHING);
            done = known;
            return known;
        }
        return null;
    }

    private Listing list() {
        Listing known = listing;
        List<CredentialFile> files = vault.credentialFiles();
        if (!known.settled() || !known.files().equals(files)) {
            Instant now = Instant.now();
            boolean settled = files.stream()
                    .allMatch(file -> Duration.between(file.modified().toInstant(), now)
                                    .abs()
                                    .compareTo(CLOCK_TICK)
                            > 0);
            List<Parcel> parcels =
                    files.stream().flatMap(file -> Parcel.of(file).stream()).toList();
            String stamps = parcels.stream().map(Parcel::stamp).collect(Collectors.joining());
            known = new Listing(files, parcels, parcels.isEmpty() ? "" : Hex.sha256(stamps), settled);
            listing = known;
        }
        return known;
    }

    private Done deliver(boolean enabled, GuestCommands guest, Consumer<String> notices) {
        state.prepare();
        long resetCount = resets.get();
        Listing stored = list();
        var problems = new ArrayList<String>();
        List<Parcel> parcels = deliverable(stored.parcels(), enabled, problems);
        String version = parcels.isEmpty() ? "" : stored.version();
        List<String> targets =
                parcels.stream().map(parcel -> parcel.file().target()).toList();

        Receipt before = Receipt.read(receiptFile);
        List<String> stale = before.targets().stream()
                .filter(target -> !targets.contains(target))
                .toList();
        Receipt during = before;
        if (!before.version().equals(version)) {
            // Recorded first, so that whatever a crash leaves in the sandbox is taken back later.
            during = new Receipt(
                    UNSETTLED,
                    before.told(),
                    Stream.concat(stale.stream(), targets.stream()).toList());
            during.replace(before, receiptFile);
        }
        Delivered delivered = Delivered.NOTHING;
        if (!during.targets().isEmpty() || (enabled && layout.ownHome())) {
            if (layout.credentialsMount().isPresent()) {
                MountedCopies.update(placement.credentials(), parcels);
            }
            delivered = links(guest).deliver(parcels, stale);
            if (enabled && layout.ownHome() && delivered.home().isEmpty()) {
                throw new MikanException(MikanException.Kind.UNAVAILABLE, String.join(" ", delivered.problems()));
            }
        }
        problems.addAll(delivered.problems());

        String told = problems.isEmpty() ? "" : Hex.sha256(stored.version() + problems);
        Receipt after = delivered.complete()
                ? new Receipt(version, told, targets)
                : new Receipt(during.version(), told, during.targets());
        after.replace(during, receiptFile);
        if (!told.equals(before.told())) {
            problems.forEach(notices);
        }
        var result = new Done(stored.version(), enabled, resetCount, after, delivered);
        done = result;
        return result;
    }

    private List<Parcel> deliverable(List<Parcel> parcels, boolean enabled, List<String> problems) {
        if (!enabled && !parcels.isEmpty()) {
            problems.add("The vault's file credentials are stored, but not delivered: "
                    + (capabilities.contains(Capability.PROJECTED_FILES)
                            ? "set sandbox.projectFiles to true to copy them into this sandbox."
                            : "this mode gives commands none. Use image:, local or kubernetes:."));
            return List.of();
        }
        var fit = new ArrayList<Parcel>();
        for (Parcel parcel : parcels) {
            CredentialFile file = parcel.file();
            if (file.size() > Vault.MAX_FILE_BYTES || file.target().chars().anyMatch(Character::isISOControl)) {
                problems.add("The file credential " + Text.quoted(file.name()) + " is not delivered: it is over the"
                        + " limit of 10 MiB, or its name holds a control character. Remove it from the vault.");
            } else {
                fit.add(parcel);
            }
        }
        return fit;
    }

    private GuestLinks links(GuestCommands guest) {
        String ownHome = layout.ownHome() ? layout.dataDirectory() + "/home" : "";
        String keeping = capabilities.contains(Capability.VAULT_FILES) ? "memory" : "home";
        return layout.credentialsMount()
                .map(mount -> new GuestLinks(guest, "mount", mount, ownHome))
                .orElseGet(() -> new GuestLinks(guest, keeping, state.instance() + "-" + vault.name(), ownHome));
    }

    @SuppressWarnings("ReferenceEquality") // Both are the same objects for as long as nothing has changed.
    private Map<String, String> variables(Done current) {
        Map<String, String> stored = vault.env();
        Variables known = variables;
        if (known == null || known.stored() != stored || known.done() != current) {
            boolean ownHome = current.enabled() && layout.ownHome();
            known = new Variables(stored, current, ToolVariables.complete(stored, current.delivered(), ownHome));
            variables = known;
        }
        return known.complete();
    }
}
