package dev.mikan.internal.guest.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** This is no part of the contract, because in some modes the home is a real one, which a failing guard would delete. */
class RecursiveDeleteTest {
    @TempDir
    Path directory;

    @Test
    void onTheHostTheHomeTheWorkingDirectoryAndTheirParentsAreRefused() throws IOException {
        Path home = Files.createDirectories(directory.resolve("users/me"));
        try (Sandboxes sandboxes = builder()
                .environment(Map.of("HOME", home.toString(), "PATH", "/usr/bin:/bin"))
                .open()) {
            Sandbox sandbox = sandboxes.conversation("D1");
            assertThat(sandbox.run("printf %s \"$HOME\"").stdout()).startsWith(directory.toString());
            assertGuarded(sandbox);
        }
    }

    @Test
    void inABusyboxContainerTheyAreRefusedToo() {
        DockerRig docker = DockerRig.docker();
        try (Sandboxes sandboxes = builder()
                .mode("image:" + docker.busybox())
                .environment(docker.environment())
                .open()) {
            Sandbox sandbox = sandboxes.conversation("delete" + Hex.random(4));
            try {
                assertGuarded(sandbox);
            } finally {
                sandbox.purge();
            }
        }
    }

    private Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .stateDirectory(directory.resolve("state"))
                .workspace(directory.resolve("projects/workspace"));
    }

    private static void assertGuarded(Sandbox sandbox) {
        assertThat(sandbox.run("mkdir inner && touch ~/mine && ln -s .. up").succeeded())
                .isTrue();
        String working = sandbox.workingDirectory();
        int slash = working.lastIndexOf('/');

        for (String path : List.of(
                "~",
                "~/",
                ".",
                "inner/..",
                working,
                working + "//",
                "up" + working.substring(slash),
                working.substring(0, slash))) {
            assertThatThrownBy(() -> sandbox.files().deleteRecursively(path))
                    .as(path)
                    .hasMessageContaining("the home or the working directory");
        }

        assertThat(sandbox.run("ls inner ~/mine").succeeded()).isTrue();
    }
}
