package dev.mikan.internal.store.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.OwnUser;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A checked state directory. Nothing is created until something must be stored, so a refusal changes nothing. */
public final class StateDirectory {
    /** The version of the layout that docs/reference/state.md describes. */
    private static final String FORMAT = "2";

    /** The same layout with no template, snapshot or fork in it. A directory keeps this number for as long as that holds. */
    private static final String FIRST_FORMAT = "1";

    private final Path root;
    private final NamedLocks locks;
    private volatile @Nullable String instance;

    private StateDirectory(Path root) {
        this.root = root;
        this.locks = new NamedLocks(() -> PrivateFiles.createDirectories(root).resolve("locks"));
    }

    /** Refuses a directory that a sandbox or another user could write, or that a newer mikan wrote. */
    public static StateDirectory open(Path directory, Optional<Path> workspace) {
        var state = new StateDirectory(realPath(directory));
        workspace.map(StateDirectory::realPath).ifPresent(state::checkOutside);
        if (Files.exists(state.root)) {
            state.checkOwnership();
            state.checkFormat();
        }
        return state;
    }

    /** The absolute path with symbolic links resolved, as far as it exists. */
    public static Path realPath(Path path) {
        Path absolute = path.toAbsolutePath();
        Path parent = absolute.getParent();
        if (parent != null && !Files.exists(absolute)) {
            return realPath(parent).resolve(absolute.getFileName()).normalize();
        }
        try {
            return absolute.toRealPath();
        } catch (IOException e) {
            throw PrivateFiles.failure("resolve", path, e);
        }
    }

    /** The numeric id of the user that mikan runs as. */
    public static int userId() {
        return Math.toIntExact(OwnUser.UID);
    }

    /** The directory, which may not exist yet. */
    public Path root() {
        return root;
    }

    public Path vaults() {
        return root.resolve("vaults");
    }

    /** Stands for a conversation in its HTTP tokens. It goes by the id, so that a token claims no key. */
    public static String tokenScope(ConversationId id) {
        return Hex.sha256(id.value()).substring(0, 32);
    }

    /** The directory that holds the hashes of a scope's tokens. */
    public static Path tokens(Path root, String scope) {
        return root.resolve("tokens").resolve(scope);
    }

    /** The records of a conversation's uploads in progress. */
    public Path uploads(String key) {
        return root.resolve("uploads").resolve(key);
    }

    /** The record of the file credentials that were delivered from a vault in one way. */
    public Path deliveryRecord(String vault, String kind) {
        return root.resolve("deliveries").resolve(vault + "." + kind);
    }

    /** Holds a random value, which the tools' reports of unheard calls carry and which a purge deletes. */
    public static Path unheardCalls(Path root, String key) {
        return root.resolve("conversations").resolve(key).resolve("unheard");
    }

    public NamedLocks locks() {
        return locks;
    }

    /** Takes a role that one process at a time may have, unless another has it. The result gives it up again. */
    public Optional<Runnable> tryTakeRole(String name) {
        return locks.tryExclusive("role:" + name, Duration.ofSeconds(1)).map(held -> held::close);
    }

    /** Makes the directory private and records its format. Call it before storing anything; it is cheap to repeat. */
    public void prepare() {
        var unused = instance();
    }

    /** Shuts out the releases that would ignore a template, a snapshot or a fork. Call it before storing one of those. */
    public void raiseFormat() {
        prepare();
        if (readText("format").orElse(FIRST_FORMAT).equals(FIRST_FORMAT)) {
            PrivateFiles.write(root.resolve("format"), (FORMAT + "\n").getBytes(UTF_8));
        }
    }

    /** A conversation's snapshots. */
    public Path snapshots(String key) {
        return snapshots().resolve(key);
    }

    public Path snapshots() {
        return root.resolve("snapshots");
    }

    /** Tells this directory's containers from those of others on the same engine. Prepares the directory. */
    public String instance() {
        String known = instance;
        if (known == null) {
            known = readText("instance").orElseGet(() -> locks.call("instance", this::initialise));
            instance = known;
        }
        return known;
    }

    private String initialise() {
        return readText("instance").orElseGet(() -> {
            try {
                Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwx------"));
            } catch (IOException e) {
                throw PrivateFiles.failure("protect", root, e);
            }
            String made = Hex.random(6);
            PrivateFiles.write(root.resolve("format"), (FIRST_FORMAT + "\n").getBytes(UTF_8));
            PrivateFiles.write(root.resolve("instance"), (made + "\n").getBytes(UTF_8));
            return made;
        });
    }

    private Optional<String> readText(String name) {
        return PrivateFiles.read(root.resolve(name)).map(bytes -> new String(bytes, UTF_8).strip());
    }

    private void checkOutside(Path workspace) {
        if (root.startsWith(workspace)) {
            throw refused("lies inside the workspace " + workspace + ", where commands could read and change it."
                    + " Choose another with --state-dir, or another workspace.");
        }
        if (Stream.of(
                        "vaults",
                        "homes",
                        "credentials",
                        "conversations",
                        "local",
                        "network",
                        "snapshots",
                        "activity",
                        "helper",
                        "spares",
                        "e2b")
                .anyMatch(name -> workspace.startsWith(root.resolve(name)))) {
            throw refused("keeps its own files at the workspace " + workspace + ". Choose another workspace.");
        }
    }

    private void checkOwnership() {
        try {
            PosixFileAttributes attributes = Files.readAttributes(root, PosixFileAttributes.class);
            if (!attributes.isDirectory()) {
                throw refused("is not a directory. Choose another with --state-dir.");
            }
            if (attributes.permissions().contains(PosixFilePermission.OTHERS_WRITE)) {
                throw refused("can be written by anyone. Run: chmod 700 " + root);
            }
            if (!Files.getAttribute(root, "unix:uid").equals(userId())) {
                throw refused("belongs to " + attributes.owner().getName()
                        + ". Run mikan as that user, or choose another with --state-dir.");
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("inspect", root, e);
        }
    }

    private void checkFormat() {
        readText("format")
                .filter(found -> !found.equals(FORMAT) && !found.equals(FIRST_FORMAT))
                .ifPresent(found -> {
                    throw refused("has format " + Text.quoted(found) + ", and this mikan reads formats up to " + FORMAT
                            + ". Upgrade mikan, or choose another with --state-dir.");
                });
    }

    private MikanException refused(String faultAndFix) {
        return new MikanException(Kind.DENIED, "The state directory " + root + " " + faultAndFix);
    }
}
