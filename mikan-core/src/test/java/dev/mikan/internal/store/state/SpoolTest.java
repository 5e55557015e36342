package dev.mikan.internal.store.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class SpoolTest {
    @Property(tries = 50)
    void outputWithNowhereToGoKeepsItsHeadAndTailInMemory(
            @ForAll @Size(max = 8) List<@IntRange(max = 90_000) Integer> writes) throws IOException {
        int half = 64 << 10;
        var all = new ByteArrayOutputStream();
        try (var spool = Spool.forOutput(Path.of("/dev/null"), 1 << 20)) {
            for (int length : writes) {
                byte[] bytes = new byte[length];
                new Random(all.size()).nextBytes(bytes);
                spool.write(bytes);
                all.write(bytes);
            }
            byte[] expected = Arrays.copyOf(all.toByteArray(), Math.min(all.size(), 2 * half));
            if (all.size() > 2 * half) {
                System.arraycopy(all.toByteArray(), all.size() - half, expected, half, half);
            }

            assertThat(Arrays.equals(spool.from(0).readAllBytes(), expected)).isTrue();
            assertThat(spool.diskNotice().isPresent()).isEqualTo(all.size() > 2 * half);
        }
    }

    @Property(tries = 150)
    void itKeepsEverythingUpToItsCapacityAndThenTheHeadAndTheTail(
            @ForAll @IntRange(min = 1, max = 100_000) int half,
            @ForAll @Size(max = 8) List<@IntRange(max = 90_000) Integer> writes,
            @ForAll long seed)
            throws IOException {
        Path state = Files.createTempDirectory("spool");
        var all = new ByteArrayOutputStream();
        try (var spool = Spool.forInput(state, 2L * half)) {
            for (int length : writes) {
                byte[] bytes = new byte[length];
                new Random(seed + all.size()).nextBytes(bytes);
                spool.write(bytes);
                all.write(bytes);
            }
            byte[] expected = Arrays.copyOf(all.toByteArray(), Math.min(all.size(), 2 * half));
            if (all.size() > 2 * half) {
                System.arraycopy(all.toByteArray(), all.size() - half, expected, half, half);
            }
            int start = Math.floorMod(seed, expected.length + 1);

            assertThat(Arrays.equals(spool.from(0).readAllBytes(), expected)).isTrue();
            assertThat(Arrays.equals(spool.bytes(start, 1 << 20), Arrays.copyOfRange(expected, start, expected.length)))
                    .isTrue();
            assertThat(spool.truncated()).isEqualTo(all.size() > 2 * half);
            assertThat(PrivateFiles.entries(state.resolve("tmp"))).isEmpty();
        } finally {
            PrivateFiles.delete(state);
        }
    }
}
