package dev.mikan.internal.store.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.store.state.StateDirectory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An open channel stands for a single-file mount: both stay with the file, whatever happens to its name. */
class MemoryFileTest {
    @TempDir
    Path workspace;

    private final List<String> notices = new ArrayList<>();
    private MemoryFile memory;
    private Path file;
    private FileChannel mounted;

    @BeforeEach
    void mount(@TempDir Path state) throws IOException {
        memory = new MemoryFile(
                workspace, StateDirectory.open(state, Optional.empty()).locks());
        file = Files.writeString(workspace.resolve("MEMORY.md"), "old\n");
        Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60)));
        memory.ensure(notices::add);
        mounted = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
    }

    @AfterEach
    void unmount() throws IOException {
        mounted.close();
    }

    @Test
    void aFileRenamedIntoPlaceReachesTheMountAndLaterWritesReachTheHost() throws IOException {
        hostRenames("new\n");
        memory.sync(notices::add);
        guestAppends("guest\n");
        assertThat(file).hasContent("new\nguest\n");
        assertThat(notices).isEmpty();
    }

    @Test
    void whatAGuestWroteToTheOldFileMeanwhileIsKeptAndReported() throws IOException {
        hostRenames("new\n");
        guestAppends("guest\n");
        memory.sync(notices::add);
        assertThat(file).hasContent("new\n");
        assertThat(conflictCopy()).hasContent("old\nguest\n");
    }

    @Test
    void aNewFileThatHoldsAllOfTheOldIsNoConflictEvenWithinOneTickOfTheClock() throws IOException {
        guestAppends("guest\n");
        FileTime tick = Files.getLastModifiedTime(file);
        hostRenames("old\nguest\nhost\n");
        Files.setLastModifiedTime(file, tick);
        memory.sync(notices::add);
        assertThat(file).hasContent("old\nguest\nhost\n");
        assertThat(notices).isEmpty();
    }

    @Test
    void whatAGuestWroteAfterTheHostDeletedTheFileIsKept() throws IOException {
        Files.delete(file);
        guestAppends("guest\n");
        memory.ensure(notices::add);
        assertThat(conflictCopy()).hasContent("old\nguest\n");
    }

    @Test
    void aBackupMadeByRenamingIsNotOverwritten() throws IOException {
        Path backup = Files.move(file, workspace.resolve("backup.md"));
        hostRenames("new\n");
        memory.sync(notices::add);
        assertThat(backup).hasContent("old\n");
        assertThat(file).hasContent("new\n");
    }

    @Test
    void aLinkThatAKilledMikanLeftIsClearedAndNotTakenForABackup() throws IOException {
        Path left = Files.createLink(workspace.resolve(".mikan-tmp-0123456789abcdef"), file);
        Path upload = Files.createFile(workspace.resolve(".mikan-tmp-fedcba9876543210"));
        hostRenames("new\n");
        memory.sync(notices::add);
        guestAppends("guest\n");
        assertThat(left).doesNotExist();
        assertThat(upload).exists();
        assertThat(file).hasContent("new\nguest\n");
    }

    private void hostRenames(String content) throws IOException {
        Files.move(Files.writeString(workspace.resolve("draft"), content), file, StandardCopyOption.ATOMIC_MOVE);
    }

    private void guestAppends(String text) throws IOException {
        mounted.write(ByteBuffer.wrap(text.getBytes(UTF_8)), mounted.size());
    }

    private Path conflictCopy() {
        assertThat(notices).hasSize(1);
        return workspace.resolve(notices.getFirst().replaceAll(".*(MEMORY.md.conflict-\\w+).*", "$1"));
    }
}
