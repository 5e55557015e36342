package dev.mikan.app.e2b;

import dev.mikan.FileWatch;
import dev.mikan.MikanException;
import dev.mikan.SandboxFiles;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A {@link FileWatch} whose changes are given as envd's events. */
record DirectoryWatch(SandboxFiles files, FileWatch watch, String directory, boolean includeEntry)
        implements AutoCloseable {
    /** {@code allowNetworkMounts} needs no reading, since mikan refuses no kind of mount. */
    static DirectoryWatch open(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("path", "recursive", "includeEntry", "allowNetworkMounts");
        String directory = FilesystemRoutes.path(owner, request, "path");
        boolean includeEntry = request.flag("includeEntry");
        SandboxFiles files = owner.sandbox().files();
        return new DirectoryWatch(files, files.watch(directory, request.flag("recursive")), directory, includeEntry);
    }

    List<Map<String, Object>> poll(Duration limit) {
        var entries = new HashMap<String, Optional<FilesystemRoutes.Entry>>();
        var events = new ArrayList<Map<String, Object>>();
        for (FileWatch.Change change : watch.poll(limit)) {
            var event = new HashMap<String, Object>(Map.of("name", change.path(), "type", type(change.kind())));
            if (includeEntry && change.kind() != FileWatch.Kind.REMOVED && change.kind() != FileWatch.Kind.MOVED_AWAY) {
                entries.computeIfAbsent(change.path(), this::describe).ifPresent(entry -> event.put("entry", entry));
            }
            events.add(event);
        }
        return events;
    }

    private static String type(FileWatch.Kind kind) {
        return switch (kind) {
            case CREATED -> "EVENT_TYPE_CREATE";
            case WRITTEN -> "EVENT_TYPE_WRITE";
            case REMOVED -> "EVENT_TYPE_REMOVE";
            case MOVED_AWAY -> "EVENT_TYPE_RENAME";
            case ATTRIBUTES -> "EVENT_TYPE_CHMOD";
        };
    }

    private Optional<FilesystemRoutes.Entry> describe(String path) {
        if (Thread.currentThread().isInterrupted()) {
            return Optional.empty();
        }
        try {
            return Optional.of(FilesystemRoutes.entry(files.stat(directory + "/" + path)));
        } catch (MikanException e) {
            // It is gone again, which a later event says.
            return Optional.empty();
        }
    }

    @Override
    public void close() {
        watch.close();
    }
}
