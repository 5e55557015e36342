package dev.mikan.app.e2b;

import dev.mikan.FileInfo;
import dev.mikan.MikanException;
import dev.mikan.SandboxFiles;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** envd's service for looking at, making, moving and removing files and directories. */
final class FilesystemRoutes {
    static final String SERVICE = "POST /filesystem.Filesystem/";

    private FilesystemRoutes() {}

    static Map<String, EnvdRoute> routes() {
        return Map.of(
                SERVICE + "Stat", (call, owner) -> replyWithEntry(call, owner, path(owner, call.json("path"), "path")),
                SERVICE + "ListDir", FilesystemRoutes::list,
                SERVICE + "MakeDir", FilesystemRoutes::makeDirectory,
                SERVICE + "Move", FilesystemRoutes::move,
                SERVICE + "Remove", FilesystemRoutes::remove);
    }

    /** Protobuf's JSON leaves an empty text out. */
    static String path(E2bSandbox owner, RequestFields request, String field) {
        return owner.user().resolve(request.text(field).orElse(""));
    }

    private static void replyWithEntry(Call call, E2bSandbox owner, String path) throws IOException {
        call.reply(200, Map.of("entry", entry(owner.sandbox().files().stat(path))));
    }

    private static void list(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("path", "depth");
        int depth = Math.clamp(request.count("depth", 0).orElse(1L), 1, Integer.MAX_VALUE);
        List<FileInfo> found = owner.sandbox().files().walk(path(owner, request, "path"), depth);
        call.reply(
                200,
                Map.of("entries", found.stream().map(FilesystemRoutes::entry).toList()));
    }

    private static void makeDirectory(Call call, E2bSandbox owner) throws IOException {
        String path = path(owner, call.json("path"), "path");
        if (!owner.sandbox().files().createDirectory(path)) {
            throw new E2bError(Code.ALREADY, "The directory exists already.");
        }
        replyWithEntry(call, owner, path);
    }

    private static void move(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("source", "destination");
        String destination = path(owner, request, "destination");
        owner.sandbox().files().rename(path(owner, request, "source"), destination);
        replyWithEntry(call, owner, destination);
    }

    /** As at E2B, removing what is not there succeeds. */
    private static void remove(Call call, E2bSandbox owner) throws IOException {
        try {
            owner.sandbox().files().deleteRecursively(path(owner, call.json("path"), "path"));
        } catch (MikanException e) {
            if (e.kind() != MikanException.Kind.NOT_FOUND) {
                throw e;
            }
        }
        call.reply(200, Map.of());
    }

    /** Connect's {@code EntryInfo}. */
    record Entry(
            String name,
            String path,
            String type,
            String size,
            int mode,
            String permissions,
            String owner,
            String group,
            String modifiedTime,
            boolean isSymlink,
            @Nullable String symlinkTarget) {}

    /** The SDKs leave an entry of an unknown type out of a listing, so a pipe or a device counts as a file. */
    static Entry entry(FileInfo file) {
        boolean isLink = file.type() == SandboxFiles.Type.SYMLINK;
        boolean isDirectory = file.type() == SandboxFiles.Type.DIRECTORY;
        var permissions = new StringBuilder(isLink ? "L" : isDirectory ? "d" : "-");
        for (int bit = 0; bit < 9; bit++) {
            permissions.append((file.mode() & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
        }
        return new Entry(
                file.name(),
                file.path(),
                isLink ? "FILE_TYPE_SYMLINK" : isDirectory ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE",
                Long.toString(file.size()),
                file.mode() & 0777,
                permissions.toString(),
                file.owner(),
                file.group(),
                file.modified().toString(),
                isLink,
                file.linkTarget().orElse(null));
    }
}
