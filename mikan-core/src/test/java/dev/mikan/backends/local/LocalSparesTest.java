package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.backends.SpareCases;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalSparesTest extends SpareCases {
    @TempDir
    Path directory;

    @BeforeEach
    void requireBubblewrap() {
        LocalRig.requireBubblewrap();
    }

    @Override
    protected Sandboxes.Builder builder() {
        return Sandboxes.builder().mode("local").workspace(workspace()).stateDirectory(state());
    }

    @Override
    protected Path state() {
        return directory.resolve("state");
    }

    @Override
    protected Path workspace() {
        return directory.resolve("workspace");
    }

    @Override
    protected void assertNoMachine() {
        assertThat(PrivateFiles.entries(state().resolve("local"))).isEmpty();
    }

    @Test
    void aConversationWhoseDirectoryHasFilesStartsColdAndKeepsThem() throws IOException {
        Sandboxes server = serveWithSpare("");
        List<String> before = spareKeys();
        Files.writeString(Files.createDirectory(workspace().resolve(id)).resolve("log"), "from the bot");
        Sandbox sandbox = server.conversation(id);
        assertThat(output(sandbox, "cat log")).isEqualTo("from the bot");
        assertThat(gotSpare(sandbox)).isFalse();
        assertThat(spareKeys()).isEqualTo(before);
    }

    @Test
    void aSpareIsReplacedWhenItDiesOrASharedDirectoryIsReplaced() throws IOException {
        Sandboxes server = serveWithSpare("");
        String first = spareKeys().getFirst();
        LocalRig.bubblewraps("/workspace/.mikan-" + first).forEach(ProcessHandle::destroyForcibly);
        eventually(() -> server.spares() == 1 && !spareKeys().contains(first));

        Files.move(workspace().resolve("skills"), workspace().resolve("old"));
        Files.writeString(Files.createDirectories(workspace().resolve("skills")).resolve("new"), "");
        assertThat(output(server.conversation(id), "ls ../skills")).isEqualTo("new");
    }

    @Test
    void anotherMikanSeesAndStopsAClaimedSpareAndLeavesTheUnclaimedAlone() {
        Sandboxes server = serveWithSpare("");
        output(server.conversation(id), "touch /tmp/running");
        awaitSpares(server, 1);
        List<String> before = spareKeys();

        Sandboxes other = open(false);
        other.prune();
        other.conversation(id).stop();
        assertThat(output(server.conversation(id), "ls /tmp")).isEmpty();
        assertThat(spareKeys()).isEqualTo(before);
    }

    @Test
    void aModeWithoutSparesSaysSo() {
        settings("'spares': 1");
        try (Sandboxes host = builder().mode("host").onEvent(events::add).open()) {
            eventually(() -> !warnings().isEmpty());
            assertThat(warnings()).singleElement().asString().contains("sandbox.spares has no effect");
            assertThat(host.spares()).isZero();
        }
    }
}
