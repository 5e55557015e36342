package dev.mikan.backends.docker;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Placement;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.attribute.GroupPrincipal;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.nio.file.attribute.UserPrincipalLookupService;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Changes the owner or the group permissions of host directories, as a {@link MountAccess} requires.
 *
 * <p>Other sandboxes may be changing the shared directories at the same time, so the walk works relative to open
 * directories and follows no symbolic link. A directory is changed after its contents, so if the top of a tree needs no
 * change, the whole tree is skipped.
 */
final class MountPermissions {
    private static final List<String> SHARED = List.of("MEMORY.md", "skills", "events");
    private static final int MAX_DEPTH = 256;

    private interface Change {
        boolean isNeeded(PosixFileAttributes attributes);

        void apply(PosixFileAttributeView file, PosixFileAttributes attributes) throws IOException;
    }

    /**
     * Holds an empty file named for each uid that was made an owner. Only those users' and root's files change owner.
     */
    private final Path ownersDirectory;

    MountPermissions(Path ownersDirectory) {
        this.ownersDirectory = ownersDirectory;
    }

    void grant(MountAccess access, MachineSpec spec) {
        Placement placement = spec.placement();
        var trees = new ArrayList<>(List.of(placement.home()));
        for (MachineSpec.Mount mount : spec.mounts()) {
            if (mount.target().equals(GuestLayout.WORKSPACE)) {
                // Check these separately: they may have been created after the workspace's top was changed.
                trees.add(mount.source().resolve(placement.directoryName()));
                SHARED.forEach(name -> trees.add(mount.source().resolve(name)));
            }
            trees.add(mount.source());
        }
        switch (access) {
            case MountAccess.AsOwner owner -> {}
            case MountAccess.Chowned user -> {
                Change chown = chown(user);
                trees.forEach(tree -> change(tree, chown));
                change(placement.credentials(), chown);
                spec.mounts().stream()
                        .filter(mount -> !mount.readOnly())
                        .forEach(mount -> checkWritable(mount, user, spec.notices()));
            }
            case MountAccess.ThroughGroup group -> {
                trees.forEach(tree -> change(tree, allowGroup(true)));
                change(placement.credentials(), allowGroup(false));
            }
        }
    }

    private static void checkWritable(MachineSpec.Mount mount, MountAccess.Chowned user, Consumer<String> notices) {
        try {
            Map<String, Object> file = Files.readAttributes(mount.source(), "unix:uid,gid,mode", NOFOLLOW_LINKS);
            int bit = Objects.equals(file.get("uid"), user.uid())
                    ? 0200
                    : Objects.equals(file.get("gid"), user.gid()) ? 020 : 02;
            if (file.get("mode") instanceof Integer mode && (mode & bit) == 0) {
                notices.accept(mount.target() + " cannot be written by the sandbox's user " + user.uid()
                        + ". On the host, change the owner of " + mount.source() + " or run mikan as that owner.");
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("inspect", mount.source(), e);
        }
    }

    private Change chown(MountAccess.Chowned user) {
        Path record = ownersDirectory.resolve(String.valueOf(user.uid()));
        if (user.uid() != 0 && Files.notExists(record)) {
            PrivateFiles.write(record, new byte[0]);
        }
        try {
            UserPrincipalLookupService names = ownersDirectory.getFileSystem().getUserPrincipalLookupService();
            UserPrincipal owner = names.lookupPrincipalByName(String.valueOf(user.uid()));
            GroupPrincipal group = names.lookupPrincipalByGroupName(String.valueOf(user.gid()));
            var replaceableOwners = new HashSet<>(Set.of(names.lookupPrincipalByName("0")));
            for (Path earlier : PrivateFiles.entries(ownersDirectory)) {
                replaceableOwners.add(
                        names.lookupPrincipalByName(earlier.getFileName().toString()));
            }
            replaceableOwners.remove(owner);
            return new Change() {
                @Override
                public boolean isNeeded(PosixFileAttributes attributes) {
                    return replaceableOwners.contains(attributes.owner());
                }

                @Override
                public void apply(PosixFileAttributeView file, PosixFileAttributes attributes) throws IOException {
                    file.setGroup(group);
                    file.setOwner(owner);
                }
            };
        } catch (IOException e) {
            throw PrivateFiles.failure("read", ownersDirectory, e);
        }
    }

    /** Copies the owner's permissions to the group. */
    private static Change allowGroup(boolean writable) {
        return new Change() {
            @Override
            public boolean isNeeded(PosixFileAttributes attributes) {
                return !withGroupAccess(attributes).equals(attributes.permissions());
            }

            @Override
            public void apply(PosixFileAttributeView file, PosixFileAttributes attributes) throws IOException {
                file.setPermissions(withGroupAccess(attributes));
            }

            private Set<PosixFilePermission> withGroupAccess(PosixFileAttributes attributes) {
                String mode = PosixFilePermissions.toString(attributes.permissions());
                String group = "" + mode.charAt(0) + (writable ? mode.charAt(1) : '-') + mode.charAt(2);
                return PosixFilePermissions.fromString(mode.substring(0, 3) + group + mode.substring(6));
            }
        };
    }

    private static void change(Path tree, Change change) {
        try {
            PosixFileAttributes top = Files.readAttributes(tree, PosixFileAttributes.class, NOFOLLOW_LINKS);
            if (top.isSymbolicLink() || !change.isNeeded(top)) {
                return;
            }
            try (DirectoryStream<Path> parent = Files.newDirectoryStream(requireNonNull(tree.getParent()))) {
                if (parent instanceof SecureDirectoryStream<Path> secure) {
                    change(secure, tree.getFileName(), change, 0);
                } else {
                    // This platform cannot walk a tree safely.
                    change.apply(Files.getFileAttributeView(tree, PosixFileAttributeView.class, NOFOLLOW_LINKS), top);
                }
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("hand over", tree, e);
        }
    }

    private static void change(SecureDirectoryStream<Path> parent, Path name, Change change, int depth)
            throws IOException {
        PosixFileAttributeView view = parent.getFileAttributeView(name, PosixFileAttributeView.class, NOFOLLOW_LINKS);
        PosixFileAttributes attributes = view.readAttributes();
        if (attributes.isDirectory() && depth < MAX_DEPTH) {
            try (SecureDirectoryStream<Path> directory = parent.newDirectoryStream(name, NOFOLLOW_LINKS)) {
                for (Path entry : directory) {
                    try {
                        change(directory, entry.getFileName(), change, depth + 1);
                    } catch (FileSystemException | DirectoryIteratorException e) {
                        // The entry was deleted, became a link, or is one that mikan may not change.
                    }
                }
            }
        }
        if ((attributes.isDirectory() || attributes.isRegularFile()) && change.isNeeded(attributes)) {
            change.apply(view, attributes);
        }
    }
}
