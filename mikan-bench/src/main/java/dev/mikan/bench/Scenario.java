package dev.mikan.bench;

import java.nio.file.Path;
import java.util.List;

/** One benchmark. It gets a JVM and rigs of its own. */
interface Scenario {
    /** The rigs to start first. Each lies in {@link Tools#rig}, and {@code DOCKER_HOST} names the Docker rig. */
    default List<String> rigs() {
        return List.of("docker");
    }

    /** Measures and reports. {@code scratch} is an empty directory. */
    void run(Path scratch, Report report) throws Exception;
}
