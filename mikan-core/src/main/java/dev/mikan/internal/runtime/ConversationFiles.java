package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.FileInfo;
import dev.mikan.FileWatch;
import dev.mikan.MikanException;
import dev.mikan.SandboxFiles;
import dev.mikan.SecretMask;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.files.EditRequest;
import dev.mikan.internal.guest.files.GuestFiles;
import dev.mikan.internal.guest.files.GuestWatch;
import dev.mikan.internal.guest.transfer.Transfers;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.spi.Placement;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;

/** A conversation's {@link SandboxFiles}. Each call takes a lease. */
record ConversationFiles(
        Services services, Sessions sessions, Operations operations, FileWatches watches, ConversationId id)
        implements SandboxFiles {

    @Override
    public void read(String path, OutputStream target) {
        var unused = withFiles(path, files -> {
            files.read(path, target);
            return true;
        });
    }

    @Override
    public byte[] read(String path) {
        return withFiles(path, files -> files.read(path));
    }

    @Override
    public void write(String path, InputStream content) {
        GuestFiles.checkPath(path);
        var unused = withLease(lease -> {
            new DiskLimit(services).refuseIfOver(lease.conversation(), "write a file");
            files(lease).write(path, content);
            announce(lease, "write", path);
            return true;
        });
    }

    @Override
    public void write(String path, byte[] content) {
        write(path, new ByteArrayInputStream(content));
    }

    @Override
    public void edit(String path, String oldText, String newText) {
        var unused = editOrRefuse(new EditRequest(path, oldText, newText, false, Optional.empty()));
    }

    @Override
    public int replaceAll(String path, String oldText, String newText) {
        return editOrRefuse(new EditRequest(path, oldText, newText, true, Optional.empty()));
    }

    @Override
    public int editMasked(String path, String oldText, String newText, boolean all, SecretMask mask) {
        return edit(new EditRequest(path, oldText, newText, all, Optional.of(mask)));
    }

    @Override
    public List<Entry> list(String path) {
        return withFiles(path, files -> files.list(path, OptionalInt.empty()));
    }

    @Override
    public List<Entry> list(String path, int limit) {
        if (limit < 1) {
            throw new MikanException(MikanException.Kind.INVALID, "A listing's limit is too low. Give 1 or more.");
        }
        return withFiles(path, files -> files.list(path, OptionalInt.of(limit)));
    }

    @Override
    public FileInfo stat(String path) {
        return withFiles(path, files -> files.stat(path));
    }

    @Override
    public List<FileInfo> walk(String path, int depth) {
        if (depth < 1) {
            throw new MikanException(MikanException.Kind.INVALID, "A listing's depth is too low. Give 1 or more.");
        }
        return withFiles(path, files -> files.walk(path, depth));
    }

    @Override
    public boolean createDirectory(String path) {
        GuestFiles.checkPath(path);
        return withLease(lease -> {
            boolean made = files(lease).createDirectory(path);
            if (made) {
                announce(lease, "mkdir", path);
            }
            return made;
        });
    }

    @Override
    public void rename(String from, String to) {
        GuestFiles.checkPath(from);
        GuestFiles.checkPath(to);
        var unused = withLease(lease -> {
            files(lease).rename(from, to);
            announce(lease, "rename-from", from);
            announce(lease, "rename-to", to);
            return true;
        });
    }

    @Override
    public FileWatch watch(String path, boolean recursive) {
        services.require(Capability.TERMINALS, "Watching a directory");
        GuestFiles.checkPath(path);
        return withLease(lease -> {
            String directory = files(lease).findDirectory(path);
            GuestWatch watch = watches.reserve(id);
            try {
                watch.start(lease.shells(), directory, recursive);
                return watch;
            } catch (RuntimeException e) {
                watch.close();
                throw e;
            }
        });
    }

    @Override
    public void delete(String path) {
        delete(path, false);
    }

    @Override
    public void deleteRecursively(String path) {
        delete(path, true);
    }

    @Override
    public Optional<String> warningIfNotKept(String path) {
        GuestFiles.checkPath(path);
        return !services.can(Capability.LIFECYCLE)
                ? Optional.empty()
                : withLease(lease -> files(lease).isLostAtReplacement(path)
                        ? Optional.of(
                                "This file is lost when the sandbox is replaced or removed. To keep it, put it under "
                                        + lease.layout().workingDirectory() + " or $HOME.")
                        : Optional.empty());
    }

    @Override
    public Transfer push(String path) {
        services.require(Capability.TRANSFER, "push");
        return withLease(lease -> {
            new DiskLimit(services).refuseIfOver(lease.conversation(), "push files");
            Transfer pushed = transfers(lease).push(path);
            announce(lease, "push", path);
            return pushed;
        });
    }

    @Override
    public Transfer pull(String path) {
        services.require(Capability.TRANSFER, "pull");
        return withLease(lease -> transfers(lease).pull(path));
    }

    private int editOrRefuse(EditRequest request) {
        int count = edit(request);
        if (count == 0) {
            throw request.mismatch(0, "Read the file again, and copy the text exactly, white space included.");
        }
        return count;
    }

    private int edit(EditRequest request) {
        GuestFiles.checkPath(request.path());
        return withLease(lease -> {
            int count = files(lease).edit(request);
            if (count > 0) {
                announce(lease, "edit", request.path());
            }
            return count;
        });
    }

    private void delete(String path, boolean recursively) {
        GuestFiles.checkPath(path);
        var unused = withLease(lease -> {
            files(lease).delete(path, recursively);
            announce(lease, "delete", path);
            return true;
        });
    }

    private void announce(Lease lease, String action, String path) {
        services.events().accept(new Event.FileChanged(id, action, lease.mask(path)));
    }

    private <T> T withLease(Function<Lease, T> work) {
        return operations.call(stop -> {
            try (Lease lease = sessions.acquire(id, Purpose.WORK, stop)) {
                return work.apply(lease);
            }
        });
    }

    private <T> T withFiles(String path, Function<GuestFiles, T> work) {
        GuestFiles.checkPath(path);
        return withLease(lease -> work.apply(files(lease)));
    }

    private GuestFiles files(Lease lease) {
        Conversation conversation = lease.conversation();
        WorkspaceMount mount = conversation.facts().mountUnder(lease.settings());
        return new GuestFiles(
                lease.scripts("HOME"),
                new GuestFiles.Context(
                        services.store().state(),
                        conversation.placement(),
                        services.backend().capabilities(),
                        mount));
    }

    /** A sandbox that starts in its conversation's directory is matched with that, and any other with the workspace. */
    private Transfers transfers(Lease lease) {
        Path workspace = services.requireWorkspace().root();
        Placement placement = lease.conversation().placement();
        String own = placement.directoryName();
        if (lease.layout().workingDirectory().equals(placement.guestDirectory())) {
            return new Transfers(lease.scripts(), workspace.resolve(own), Set.of(), services.events());
        }
        var others = new HashSet<>(services.store().conversations().directoryNames(workspace));
        others.remove(own);
        return new Transfers(lease.scripts(), workspace, others, services.events());
    }
}
