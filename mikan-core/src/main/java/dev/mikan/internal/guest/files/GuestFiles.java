package dev.mikan.internal.guest.files;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.FileInfo;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxFiles;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Placement;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/** The file operations of {@link SandboxFiles}, as scripts in one guest. A path has passed {@link #checkPath}. */
public final class GuestFiles {
    private static final int MAX_PATH_CHARS = 4096;
    private static final Pattern ENTRY = Pattern.compile("([0-9a-fA-F]{1,6})/(\\d{1,18})/\\./([^/]+)/\n");

    /** The conversation whose files these are. {@code mount} counts only in a mode that mounts the workspace. */
    public record Context(
            StateDirectory state, Placement placement, Set<Capability> capabilities, WorkspaceMount mount) {}

    private final GuestCommands guest;
    private final Context context;

    public GuestFiles(GuestCommands guest, Context context) {
        this.guest = guest;
        this.context = context;
    }

    public static void checkPath(String path) {
        if (path.isEmpty() || path.length() > MAX_PATH_CHARS || path.indexOf('\0') >= 0) {
            throw new MikanException(
                    Kind.INVALID, "A path must have 1 to 4096 characters and no NUL, such as notes/a.txt.");
        }
    }

    public void read(String path, OutputStream target) {
        FileScripts.check(begin(path).read(target), "read", path);
    }

    public byte[] read(String path) {
        var content = new BoundedBuffer(Text.quoted(path) + " is over the limit of 16 MiB. Read it as a stream.");
        read(path, content);
        return content.bytes();
    }

    public void write(String path, InputStream content) {
        FileScripts.check(begin(path).store(content, List.of()), "write", path);
    }

    /** Returns how many matches were replaced, which is 0 if there was none. */
    public int edit(EditRequest request) {
        var count = new AtomicInteger();
        FileScripts.check(
                begin(request.path()).edit(request, context.state().root(), count::set), "edit", request.path());
        return count.get();
    }

    public List<SandboxFiles.Entry> list(String path, OptionalInt limit) {
        BoundedBuffer listing = listingBuffer(path);
        FileScripts.check(begin(path).list(limit.isPresent() ? "" + limit.getAsInt() : "", listing), "list", path);
        return ENTRY.matcher(listing.text())
                .results()
                .limit(limit.orElse(Integer.MAX_VALUE))
                .map(entry -> {
                    SandboxFiles.Type type = FileDescriptions.type(Integer.parseInt(entry.group(1), 16));
                    return new SandboxFiles.Entry(
                            entry.group(3), type, type == SandboxFiles.Type.FILE ? Long.parseLong(entry.group(2)) : 0);
                })
                .sorted(Comparator.comparing(SandboxFiles.Entry::name))
                .toList();
    }

    public FileInfo stat(String path) {
        return describe(path, "", "look at").stream().findFirst().orElseThrow(FileDescriptions::unreadable);
    }

    public List<FileInfo> walk(String path, int depth) {
        return describe(path, String.valueOf(depth), "list");
    }

    /** The absolute path of a directory, or of a link to one. Anything else is refused. */
    public String findDirectory(String path) {
        FileInfo found = stat(path);
        if (found.type() != SandboxFiles.Type.DIRECTORY && found.type() != SandboxFiles.Type.SYMLINK) {
            throw new MikanException(Kind.CONFLICT, Text.quoted(path) + " is not a directory. Name one.");
        }
        return found.path();
    }

    private List<FileInfo> describe(String path, String depth, String verb) {
        BoundedBuffer listing = listingBuffer(path);
        FileScripts.check(
                guest.run(FileScripts.DESCRIBE.with(path, depth).withTimeout(FileScripts.TIMEOUT), listing),
                verb,
                path);
        return FileDescriptions.parse(listing.text());
    }

    private static BoundedBuffer listingBuffer(String path) {
        return new BoundedBuffer(
                "The listing of " + Text.quoted(path) + " is over the limit of 16 MiB. Use a command such as find.");
    }

    public boolean createDirectory(String path) {
        GuestCommands.Reply reply = runSilent(FileScripts.MAKE_DIRECTORY.with(path));
        if (reply.code() != FileScripts.DIRECTORY_EXISTS) {
            FileScripts.check(reply, "make the directory", path);
        }
        return reply.code() == 0;
    }

    /** It takes no lock, like a command's {@code mv}. An edit that is under way notices, and fails. */
    public void rename(String from, String to) {
        FileScripts.check(runSilent(FileScripts.RENAME.with(from, to)), "rename", from);
    }

    private GuestCommands.Reply runSilent(Command script) {
        return guest.run(script.withTimeout(FileScripts.TIMEOUT), OutputStream.nullOutputStream());
    }

    public void delete(String path, boolean recursive) {
        FileScripts.check(begin(path).delete(recursive), "delete", path);
    }

    /** Whether a managed sandbox's next replacement discards the file, although it is in no place for temporary files. */
    public boolean isLostAtReplacement(String path) {
        return runSilent(FileScripts.KEPT.with(path)).code() == FileScripts.NOT_KEPT;
    }

    /** First deletes what the uploads of a killed mikan have left. */
    private FileOperation begin(String path) {
        var uploads = new Uploads(guest, context.state(), context.placement().key());
        uploads.clearAbandoned();
        return new FileOperation(guest, new FileLocks(context), uploads, path);
    }
}
