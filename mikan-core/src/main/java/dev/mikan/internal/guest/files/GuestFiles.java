package dev.mikan.internal.guest.files;

import dev.mikan.Capability;
import dev.mikan.SandboxFiles;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.transfer.Transfers;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Placement;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** {@link SandboxFiles} for every mode. */
public final class GuestFiles implements SandboxFiles {
    private static final Pattern ENTRY = Pattern.compile("([0-9a-fA-F]{1,6})/(\\d{1,18})/\\./([^/]+)/\n");

    /** The conversation whose files these are. {@code mount} counts only in a mode that mounts the workspace. */
    public record Context(
            StateDirectory state, Placement placement, Set<Capability> capabilities, WorkspaceMount mount) {}

    private final GuestCommands guest;
    private final BiConsumer<String, String> onChange;
    private final Supplier<Context> context;
    private final Function<String, Transfers> transfers;

    /**
     * {@code onChange} is told the action and the path of each change. {@code context} is asked once for each operation.
     * {@code transfers} takes the operation's name, which its error gives in a mode without transfers.
     */
    public GuestFiles(
            GuestCommands guest,
            BiConsumer<String, String> onChange,
            Supplier<Context> context,
            Function<String, Transfers> transfers) {
        this.guest = guest;
        this.onChange = onChange;
        this.context = context;
        this.transfers = transfers;
    }

    @Override
    public void read(String path, OutputStream target) {
        FileScripts.check(begin(path).read(target), "read", path);
    }

    @Override
    public byte[] read(String path) {
        var content = new BoundedBuffer(Text.quoted(path) + " is over the limit of 16 MiB. Read it as a stream.");
        read(path, content);
        return content.bytes();
    }

    @Override
    public void write(String path, InputStream content) {
        FileScripts.check(begin(path).store(content, List.of()), "write", path);
        onChange.accept("write", path);
    }

    @Override
    public void write(String path, byte[] content) {
        write(path, new ByteArrayInputStream(content));
    }

    @Override
    public void edit(String path, String oldText, String newText) {
        FileScripts.check(begin(path).edit(oldText, newText), "edit", path);
        onChange.accept("edit", path);
    }

    @Override
    public List<Entry> list(String path) {
        var listing = new BoundedBuffer(
                "The listing of " + Text.quoted(path) + " is over the limit of 16 MiB. Use a command such as find.");
        FileScripts.check(begin(path).list(listing), "list", path);
        return ENTRY.matcher(listing.text())
                .results()
                .map(entry -> {
                    Type type = type(Integer.parseInt(entry.group(1), 16));
                    return new Entry(entry.group(3), type, type == Type.FILE ? Long.parseLong(entry.group(2)) : 0);
                })
                .sorted(Comparator.comparing(Entry::name))
                .toList();
    }

    @Override
    public void delete(String path) {
        FileScripts.check(begin(path).delete(), "delete", path);
        onChange.accept("delete", path);
    }

    @Override
    public Transfer push(String path) {
        Transfer pushed = transfers.apply("push").push(path);
        onChange.accept("push", path);
        return pushed;
    }

    @Override
    public Transfer pull(String path) {
        return transfers.apply("pull").pull(path);
    }

    private static Type type(int mode) {
        return switch (mode >> 12) {
            case 0x8 -> Type.FILE;
            case 0x4 -> Type.DIRECTORY;
            case 0xA -> Type.SYMLINK;
            default -> Type.OTHER;
        };
    }

    /** Checks the path, and first deletes what the uploads of a killed mikan have left. */
    private FileOperation begin(String path) {
        FileScripts.checkPath(path);
        Context current = context.get();
        var uploads = new Uploads(guest, current.state(), current.placement().key());
        uploads.clearAbandoned();
        return new FileOperation(guest, new FileLocks(current), uploads, path);
    }
}
