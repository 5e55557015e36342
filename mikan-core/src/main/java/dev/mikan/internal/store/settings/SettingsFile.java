package dev.mikan.internal.store.settings;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextFiles;
import dev.mikan.spi.Network;
import dev.mikan.spi.SettingsSection;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;

/** {@code STATE/settings.json}, read again whenever it changes. Safe for use from several threads. */
public final class SettingsFile {
    private static final int MAX_BYTES = 1 << 20;

    private final Path path;
    private final File file;
    private final Function<SettingsSection, Object> modeReader;
    private final Consumer<Event> events;
    private final ReentrantLock reloading = new ReentrantLock();
    private volatile Reading last;

    /**
     * What the file held, or why it could not be read, and the settings in force since.
     *
     * @param valid whether the settings are those of the content
     */
    private record Reading(
            Optional<ByteBuffer> content, Optional<String> failure, AllSettings settings, boolean valid) {}

    /** Reads the file, if there is one, and refuses a bad one. Unknown keys are warnings. */
    public SettingsFile(Path stateRoot, Function<SettingsSection, Object> modeReader, Consumer<Event> events) {
        this.modeReader = modeReader;
        this.path = stateRoot.resolve("settings.json");
        this.file = path.toFile();
        this.events = events;
        Optional<ByteBuffer> content = read();
        this.last = new Reading(content, Optional.empty(), parse(content), true);
    }

    /**
     * The settings now. While the file is bad or gone, these are the last good ones, and the fault is one warning.
     *
     * <p>It compares the bytes, because two saves within one tick of the file system's clock have the same time.
     */
    public AllSettings all() {
        return reading().settings();
    }

    /** The plain part of {@link #all}. */
    public Settings current() {
        return all().plain();
    }

    /** Like {@link #all}, for a caller that must not go by old settings: the bad edit may have been a new limit. */
    public AllSettings allOrThrow() {
        Reading now = reading();
        if (now.failure().isPresent() || !now.valid()) {
            throw new MikanException(Kind.INVALID, "The settings cannot be read. Run mikan doctor to find the fault.");
        }
        return now.settings();
    }

    private Reading reading() {
        Reading known = last;
        try {
            if (known.failure().isEmpty() && read().equals(known.content())) {
                return known;
            }
        } catch (MikanException e) {
            // Reported by reload, which meets it again.
        }
        reloading.lock();
        try {
            last = reload(last);
            return last;
        } finally {
            reloading.unlock();
        }
    }

    private Reading reload(Reading known) {
        Optional<ByteBuffer> content;
        try {
            content = read();
            if (content.isEmpty() && known.content().isPresent()) {
                // The defaults would turn the network on, and an editor's save can take the file away for a moment.
                throw new MikanException(
                        Kind.NOT_FOUND,
                        Text.line(path.toString()) + " is gone. Put it back, or write {} into it for the defaults.");
            }
        } catch (MikanException e) {
            var failure = Optional.of(String.valueOf(e.getMessage()));
            if (!failure.equals(known.failure())) {
                warnOfFault(e);
            }
            return new Reading(known.content(), failure, known.settings(), known.valid());
        }
        if (content.equals(known.content())) {
            return new Reading(content, Optional.empty(), known.settings(), known.valid());
        }
        try {
            return new Reading(content, Optional.empty(), parse(content), true);
        } catch (MikanException e) {
            warnOfFault(e);
            return new Reading(content, Optional.empty(), known.settings(), false);
        }
    }

    private void warnOfFault(MikanException fault) {
        events.accept(new Event.Warning(fault.getMessage() + " Until then the last good settings stay in force"
                + (last.settings().stream().anyMatch(one -> one.network() == Network.FILTERED)
                        ? ", but sandboxes have no network."
                        : ".")));
    }

    private AllSettings parse(Optional<ByteBuffer> content) {
        String source = Text.line(path.toString());
        var warnings = new ArrayList<String>();
        Map<String, Object> values = content.map(ByteBuffer::array)
                .map(bytes -> SettingsJson.read(TextFiles.decode(bytes, source), source, warnings::add))
                .orElse(Map.of());
        var section = new SettingsSection(values, source, "sandbox.");
        AllSettings settings = AllSettings.read(section, modeReader, warnings::add);
        warnings.forEach(warning -> events.accept(new Event.Warning(warning)));
        return settings;
    }

    private Optional<ByteBuffer> read() {
        if (!file.exists()) {
            return Optional.empty();
        }
        try (var in = new FileInputStream(file)) {
            int size = in.available();
            if (size > MAX_BYTES) {
                throw new MikanException(
                        Kind.TOO_LARGE, Text.line(path.toString()) + " is over the limit of 1 MiB. Make it smaller.");
            }
            return Optional.of(ByteBuffer.wrap(in.readNBytes(size)));
        } catch (IOException e) {
            if (e instanceof FileNotFoundException && !file.exists()) {
                return Optional.empty();
            }
            throw PrivateFiles.failure("read", path, e);
        }
    }
}
