package dev.mikan.app.cli;

import dev.mikan.testing.MikanProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Tests that run the real command line, each in a directory of its own. */
abstract class WithMikan {
    @TempDir
    Path directory;

    MikanProcess mikan;

    @BeforeEach
    final void prepareMikan() {
        mikan = MikanProcess.in(directory);
    }

    /** Writes the settings' section {@code sandbox}. */
    final void settings(String sandbox) throws IOException {
        Files.createDirectories(mikan.stateDirectory());
        Files.writeString(mikan.stateDirectory().resolve("settings.json"), "{\"sandbox\": " + sandbox + "}");
    }
}
