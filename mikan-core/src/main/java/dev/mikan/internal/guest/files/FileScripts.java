package dev.mikan.internal.guest.files;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Text;
import java.time.Duration;

/** The scripts that do the file operations in the guest, and the errors for their exit statuses. */
final class FileScripts {
    /** The status of a commit that found the file changed since it was read. */
    static final int CHANGED = 75;

    /** The status of a read that must be repeated with the file locked. */
    static final int NEEDS_LOCK = 77;

    /** The status for a directory that stands at a new path. */
    static final int DIRECTORY_EXISTS = 80;

    static final Duration TIMEOUT = Duration.ofMinutes(2);

    static final GuestScript REAL_PATH = load("real-path.sh");
    /** The status of kept.sh for a file that is not kept. */
    static final int NOT_KEPT = 3;

    static final GuestScript KEPT = load("kept.sh");
    static final GuestScript READ = load("read.sh");
    static final GuestScript WRITE = load("write.sh");
    static final GuestScript LIST = load("list.sh");
    static final GuestScript DESCRIBE = load("describe.sh");
    static final GuestScript MAKE_DIRECTORY = load("make-directory.sh");
    static final GuestScript DELETE = load("protect.sh").then(GuestScript.load(FileScripts.class, "delete.sh"));
    static final GuestScript RENAME = load("protect.sh").then(GuestScript.load(FileScripts.class, "rename.sh"));

    private FileScripts() {}

    private static GuestScript load(String name) {
        return GuestScript.load(FileScripts.class, "path.sh").then(GuestScript.load(FileScripts.class, name));
    }

    /** Throws unless the script succeeded. */
    static void check(GuestCommands.Reply reply, String verb, String path) {
        String action = verb + " " + Text.quoted(path);
        String start = "Could not " + action + ": ";
        switch (reply.code()) {
            case 70 -> throw new MikanException(Kind.NOT_FOUND, start + "it does not exist. Check the path.");
            case 71 -> throw new MikanException(Kind.CONFLICT, start + "it is a directory. Name a file.");
            case 72 ->
                throw new MikanException(Kind.CONFLICT, start + "it is not a regular file. Use a command for it.");
            case 73 ->
                throw new MikanException(Kind.DENIED, start + "permission denied, or it is read-only. Check its mode.");
            case 74 -> {
                if (reply.stderr().contains("denied")
                        || reply.stderr().contains("Read-only")
                        || reply.stderr().contains("space")) {
                    reply.check(action);
                }
                throw new MikanException(
                        Kind.CONFLICT, start + "a file stands where a directory is needed. Check the path.");
            }
            case CHANGED ->
                throw new MikanException(
                        Kind.CONFLICT, start + "it keeps changing. Try again when its writer is done.");
            case 76 ->
                throw new MikanException(Kind.CONFLICT, start + "the directory is not empty. Delete it recursively.");
            case 78 ->
                throw new MikanException(
                        Kind.DENIED,
                        start + "it is or holds the home or the working directory. Name something inside it.");
            case 79 -> throw new MikanException(Kind.INVALID, start + "it ends in a dot. Use the directory's name.");
            case DIRECTORY_EXISTS ->
                throw new MikanException(
                        Kind.CONFLICT, start + "a directory has the new path. Delete it, or choose another path.");
            default -> reply.check(action);
        }
    }
}
