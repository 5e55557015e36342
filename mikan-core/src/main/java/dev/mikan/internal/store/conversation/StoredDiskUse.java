package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.DiskUse;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.Optional;
import java.util.stream.Stream;

/** The last measurement of a conversation's disk, as one line of numbers. A damaged one counts as none. */
public final class StoredDiskUse {
    /** Every line is padded to this, so that one can be written over another. */
    private static final int LINE_BYTES = 128;

    /**
     * What was measured last.
     *
     * @param atRest whether nothing ran in the conversation then, so that it holds until the next use
     */
    public record Measurement(DiskUse use, boolean atRest) {}

    private final Path file;

    StoredDiskUse(Path file) {
        this.file = file;
    }

    public Optional<DiskUse> read() {
        return measurement().map(Measurement::use);
    }

    public Optional<Measurement> measurement() {
        return PrivateFiles.read(file)
                .map(bytes -> new String(bytes, UTF_8).strip())
                .filter(line -> line.matches("(\\d{1,18} ){5}[01]"))
                .map(line -> Stream.of(line.split(" ", -1))
                        .mapToLong(Long::parseLong)
                        .toArray())
                .map(values -> new Measurement(
                        new DiskUse(values[0], values[1], values[2], values[3], Instant.ofEpochMilli(values[4])),
                        values[5] == 1));
    }

    public void write(Measurement measurement) {
        DiskUse use = measurement.use();
        String values = use.directoryBytes() + " " + use.homeBytes() + " " + use.snapshotBytes() + " "
                + use.systemBytes() + " " + use.measured().toEpochMilli() + (measurement.atRest() ? " 1" : " 0");
        String line = values + " ".repeat(LINE_BYTES - 1 - values.length()) + "\n";
        try {
            PrivateFiles.replaceUnsynced(file, line);
        } catch (MikanException e) {
            // A full disk is when the figure matters most, and writing over the old one takes no new room.
            try {
                Files.writeString(file, line, StandardOpenOption.WRITE);
            } catch (IOException alsoFailed) {
                throw e;
            }
        }
    }

    /** Has the next sweep measure again, after a change that does not count as a use. */
    public void markChanged() {
        measurement().filter(Measurement::atRest).ifPresent(last -> write(new Measurement(last.use(), false)));
    }

    public void delete() {
        PrivateFiles.delete(file);
    }
}
