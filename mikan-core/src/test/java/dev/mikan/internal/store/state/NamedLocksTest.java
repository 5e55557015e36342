package dev.mikan.internal.store.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NamedLocksTest {
    @TempDir
    Path directory;

    @Test
    void aNameThatAnotherCopyOfTheLibraryHoldsInThisJvmIsTaken() throws IOException {
        Path file = directory.resolve("locks");
        var locks = new NamedLocks(() -> file);
        try (var other = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                FileLock all = other.lock()) {
            assertThat(locks.tryExclusive("name", Duration.ZERO)).isEmpty();
        }
        assertThat(locks.call("name", () -> "held")).isEqualTo("held");
    }
}
