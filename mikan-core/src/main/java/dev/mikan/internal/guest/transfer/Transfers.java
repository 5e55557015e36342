package dev.mikan.internal.guest.transfer;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxFiles.Transfer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.function.Consumer;

/** Copies between a sandbox's working directory and the same place in the host's workspace. */
public final class Transfers {
    private static final GuestScript PUSH = GuestScript.load(Transfers.class, "push.sh");
    private static final GuestScript PULL = GuestScript.load(Transfers.class, "pull.sh");
    private static final int EXIT_NOT_FOUND = 70;
    private static final int EXIT_NO_TAR = 79;

    private final GuestCommands guest;
    private final Path root;
    private final Set<String> otherConversations;
    private final Consumer<Event> events;

    /**
     * @param root the host's counterpart of the working directory
     * @param otherConversations the names in {@code root} that are other conversations', and are copied neither way
     */
    public Transfers(GuestCommands guest, Path root, Set<String> otherConversations, Consumer<Event> events) {
        this.guest = guest;
        this.root = root;
        this.otherConversations = otherConversations;
        this.events = events;
    }

    public Transfer push(String path) {
        TransferScope scope = TransferScope.of(root, path, otherConversations);
        if (!Files.exists(scope.requestedPath(), NOFOLLOW_LINKS)) {
            throw new MikanException(
                    Kind.NOT_FOUND,
                    "Could not push: " + Text.quoted(scope.requestedPath().toString())
                            + " does not exist. Check the path.");
        }
        var progress = new TransferProgress("Pushing", events);
        String spool = "./" + TransferScope.RESERVED_PREFIX + "push-" + Hex.random(8);
        var packer = new Packer(scope, progress);
        try {
            ArchivePipe.toGuest(
                    packer::pack,
                    archive -> check(
                            guest.run(PUSH.with(spool).withStdin(archive), OutputStream.nullOutputStream()),
                            "push",
                            path));
        } catch (IOException e) {
            throw packer.failure(e);
        }
        return progress.result();
    }

    public Transfer pull(String path) {
        TransferScope scope = TransferScope.of(root, path, otherConversations);
        var progress = new TransferProgress("Pulling", events);
        try {
            ArchivePipe.fromGuest(
                    new Unpacker(scope, progress)::unpack,
                    archive -> check(guest.run(PULL.with(scope.guestPath()), archive), "pull", path));
        } catch (IOException e) {
            throw new MikanException(
                    Kind.UNAVAILABLE,
                    "Could not pull, because the sandbox's archive cannot be read: " + Text.clause(e)
                            + ". Check its tar.",
                    e);
        }
        return progress.result();
    }

    private static void check(GuestCommands.Reply reply, String verb, String path) {
        String action = verb + " " + Text.quoted(path);
        switch (reply.code()) {
            case EXIT_NOT_FOUND ->
                throw new MikanException(
                        Kind.NOT_FOUND, "Could not " + action + ": it does not exist in the sandbox. Check the path.");
            case EXIT_NO_TAR ->
                throw new MikanException(
                        Kind.UNSUPPORTED, "Could not " + action + ": the sandbox has no tar. Install it there.");
            default -> reply.check(action);
        }
    }
}
