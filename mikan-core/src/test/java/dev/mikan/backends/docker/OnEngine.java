package dev.mikan.backends.docker;

import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test an installation of its own, on the Docker rig unless a subclass says otherwise. */
abstract class OnEngine {
    Installation here;

    DockerRig rig() {
        return DockerRig.docker();
    }

    @BeforeEach
    void install(@TempDir Path directory) {
        here = new Installation(rig(), directory);
    }

    @AfterEach
    void uninstall() {
        if (here != null) {
            here.close();
        }
    }
}
