package dev.mikan.internal.store.workspace;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.state.NamedLocks;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.Placement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** The host directory that holds the conversations' directories and what they share. */
public final class Workspace {

    private static final List<String> SHARED_DIRECTORIES = List.of("skills", "events");

    /** What every conversation sees of it. */
    public static final List<String> SHARED = List.of(MemoryFile.NAME, "skills", "events");

    private final Path root;
    private final MemoryFile memory;

    /** Refuses a path at which there can be no directory. It creates nothing yet. */
    public Workspace(Path directory, NamedLocks locks) {
        this.root = StateDirectory.realPath(directory);
        this.memory = new MemoryFile(root, locks);
        Path existing = root;
        while (!Files.exists(existing)) {
            existing = requireNonNull(existing.getParent());
        }
        if (!Files.isDirectory(existing) || (!existing.equals(root) && !Files.isWritable(existing))) {
            throw new MikanException(
                    Kind.INVALID,
                    "The workspace " + Text.quoted(root.toString()) + " cannot be used, because "
                            + Text.quoted(existing.toString()) + " is not a writable directory. Choose another.");
        }
    }

    public Path root() {
        return root;
    }

    /** Makes the directory if it is missing. */
    public void create() {
        try {
            Files.createDirectories(root);
        } catch (IOException e) {
            throw PrivateFiles.failure("create", root, e);
        }
    }

    /** Creates what a sandbox mounts where it is missing, refuses symbolic links, and returns the mounts. */
    public List<Mount> prepare(
            Placement placement, WorkspaceMount mode, boolean sharedReadOnly, Consumer<String> notices) {
        create();
        ensureDirectory(placement.directoryName());
        if (placement.id().isTemporary()) {
            return List.of(
                    new Mount(root.resolve(placement.directoryName()), placement.guestDirectory(), false),
                    new Mount(placement.home(), Sandboxes.TEMPORARY_HOME, false));
        }
        SHARED_DIRECTORIES.forEach(this::ensureDirectory);
        refuseLink(root.resolve(MemoryFile.NAME));
        memory.ensure(notices);

        var mounts = new ArrayList<Mount>();
        if (mode == WorkspaceMount.FULL) {
            mounts.add(new Mount(root, GuestLayout.WORKSPACE, false));
        }
        if (coversOriginal(placement, mode)) {
            ensureDirectory(placement.guestName());
        }
        if (mode == WorkspaceMount.PRIVATE || coversOriginal(placement, mode)) {
            mounts.add(new Mount(root.resolve(placement.directoryName()), placement.guestDirectory(), false));
        }
        if (mode == WorkspaceMount.PRIVATE || sharedReadOnly) {
            SHARED.forEach(name -> mounts.add(mount(name, sharedReadOnly)));
        }
        if (mode == WorkspaceMount.FULL
                && sharedReadOnly
                && Files.isRegularFile(root.resolve(MemoryFile.ANCHOR), NOFOLLOW_LINKS)) {
            // It is a second name for MEMORY.md, and so a way to write it.
            mounts.add(mount(MemoryFile.ANCHOR, true));
        }
        return mounts;
    }

    /** Whether it is a fork that sees the whole workspace, and so has its directory mounted over its original's. */
    private static boolean coversOriginal(Placement placement, WorkspaceMount mode) {
        return mode == WorkspaceMount.FULL && !placement.guestName().equals(placement.directoryName());
    }

    /** Makes sandboxes see a {@code MEMORY.md} that was renamed into place. Cheap when none was. */
    public void syncMemory(Consumer<String> notices) {
        memory.sync(notices);
    }

    /**
     * Identifies the files behind a conversation's mounts. A mount stays with its file, so when this changes, a running
     * sandbox is looking at something that the host no longer has at that path.
     */
    public String identity(Placement placement, WorkspaceMount mode) {
        var identity = new StringBuilder().append(inode(root.resolve(placement.directoryName())));
        if (placement.id().isTemporary()) {
            return identity.toString();
        }
        SHARED.forEach(name -> identity.append(',').append(inode(root.resolve(name))));
        if (coversOriginal(placement, mode)) {
            // A mount ends with the directory that it covers, which would bare the original's files.
            // No mount holds that directory once it is deleted, so a new one can get its inode number.
            Path covered = root.resolve(placement.guestName());
            identity.append(',').append(inode(covered)).append(creationTime(covered));
        }
        return identity.toString();
    }

    private static String creationTime(Path path) {
        try {
            return Files.getAttribute(path, "creationTime", NOFOLLOW_LINKS).toString();
        } catch (IOException missing) {
            return "";
        }
    }

    /** Whether two results of {@link #identity} differ in every file. */
    public static boolean haveNothingInCommon(String identity, String other) {
        // A file's own identity holds a comma too, inside its brackets.
        String between = ",(?![^(]*\\))";
        return Collections.disjoint(List.of(identity.split(between, -1)), List.of(other.split(between, -1)));
    }

    /** Identifies what is at a path, without following a link. It is "none" if nothing is. */
    static String inode(Path path) {
        try {
            return String.valueOf(Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS)
                    .fileKey());
        } catch (IOException e) {
            return "none";
        }
    }

    private Mount mount(String name, boolean readOnly) {
        return new Mount(root.resolve(name), GuestLayout.WORKSPACE + "/" + name, readOnly);
    }

    private void ensureDirectory(String name) {
        Path directory = root.resolve(name);
        refuseLink(directory);
        try {
            Files.createDirectories(directory);
        } catch (IOException e) {
            throw PrivateFiles.failure("create", directory, e);
        }
    }

    private static void refuseLink(Path path) {
        if (Files.isSymbolicLink(path)) {
            throw new MikanException(
                    Kind.DENIED,
                    path
                            + " is a symbolic link, which mikan does not mount: it could show a sandbox any path of the host."
                            + " Remove it, or put the real thing in its place.");
        }
    }
}
