package dev.mikan.internal.store.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.spi.Locks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StateDirectoryTest {
    @TempDir
    Path top;

    private static StateDirectory open(Path root) {
        return StateDirectory.open(root, Optional.empty());
    }

    @Test
    void nothingIsCreatedUntilItIsNeededAndThenItIsPrivateAndVersioned() throws IOException {
        Path root = top.resolve("state");
        StateDirectory state = open(root);
        assertThat(root).doesNotExist();
        assertThat(state.instance())
                .isEqualTo(open(root).instance())
                .isNotEqualTo(open(top.resolve("other")).instance());
        assertThat(root.resolve("format")).hasContent("1\n");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(root)))
                .isEqualTo("rwx------");
        for (Path file : PrivateFiles.entries(root)) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                    .isEqualTo("rw-------");
        }
    }

    @Test
    void aDirectoryInsideTheWorkspaceIsRefusedEvenThroughALink() throws IOException {
        Path workspace = Files.createDirectory(top.resolve("workspace"));
        Path link = Files.createSymbolicLink(top.resolve("link"), workspace);
        assertThatThrownBy(() -> StateDirectory.open(link.resolve("a/state"), Optional.of(workspace)))
                .hasMessageContaining("inside the workspace");
        assertThat(workspace).isEmptyDirectory();
    }

    @Test
    void aDirectoryThatAnyoneCanWriteIsRefused() throws IOException {
        Files.setPosixFilePermissions(top, PosixFilePermissions.fromString("rwxrwxrwx"));
        assertThatThrownBy(() -> open(top)).hasMessageContaining("chmod 700");
    }

    @Test
    void anotherUsersDirectoryIsRefused() throws IOException {
        Path foreign = StateDirectory.userId() == 0 ? Files.setAttribute(top, "unix:uid", 4321) : Path.of("/usr");
        assertThatThrownBy(() -> open(foreign)).hasMessageContaining("belongs to");
    }

    @Test
    void aNewerFormatIsRefused() throws IOException {
        Files.writeString(top.resolve("format"), "3\n");
        assertThatThrownBy(() -> open(top)).hasMessageContaining("Upgrade mikan");
    }

    @Test
    void theFormatIsRaisedOnRequestAndStillOpens() {
        String instance = open(top).instance();
        open(top).raiseFormat();
        assertThat(top.resolve("format")).hasContent("2\n");
        assertThat(open(top).instance()).isEqualTo(instance);
    }

    @Test
    void aSharedLockKeepsAnExclusiveOneOutUntilItsLastHolderLetsGo() {
        Locks.Held first = open(top).locks().shared("a");
        Locks.Held second = open(top).locks().shared("a");
        first.close();
        first.close();
        assertThat(open(top).locks().tryExclusive("a", Duration.ZERO)).isEmpty();
        second.close();
        open(top).locks().tryExclusive("a", Duration.ZERO).orElseThrow().close();
    }
}
