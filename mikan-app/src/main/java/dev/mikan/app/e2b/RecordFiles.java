package dev.mikan.app.e2b;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;

/** Keeps each {@link SandboxRecord} as {@code STATE/e2b/CONVERSATION}, in JSON. */
final class RecordFiles {
    private static final System.Logger LOG = System.getLogger(RecordFiles.class.getName());

    private final Path directory;

    RecordFiles(Path state) {
        directory = state.resolve("e2b");
    }

    /** One that is damaged is left alone, with a warning. */
    List<SandboxRecord> readAll() {
        return PrivateFiles.entries(directory).stream()
                .flatMap(file -> read(file).stream())
                .toList();
    }

    private static Optional<SandboxRecord> read(Path file) {
        String name = file.getFileName().toString();
        try {
            SandboxRecord record = WireJson.MAPPER
                    .readerFor(SandboxRecord.class)
                    .with(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
                    .readValue(PrivateFiles.read(file).orElse(new byte[0]));
            if (record != null && record.conversation().equals(name) && new ConversationId(name).isTemporary()) {
                return Optional.of(record);
            }
        } catch (JacksonException | MikanException e) {
            // Its message may quote the file, which holds secrets.
        }
        LOG.log(
                Level.WARNING,
                Text.line(file.toString()) + " cannot be read, so its E2B sandbox is not served. Restore the file, or"
                        + " delete it and purge the conversation of that name.");
        return Optional.empty();
    }

    void write(SandboxRecord record) {
        PrivateFiles.write(directory.resolve(record.conversation()), WireJson.MAPPER.writeValueAsBytes(record));
    }

    void delete(SandboxRecord record) {
        PrivateFiles.delete(directory.resolve(record.conversation()));
    }
}
