package dev.mikan.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * A parser's invariants over any bytes. scripts/fuzz feeds a subclass's static {@code fuzzerTestOneInput} with Jazzer;
 * as a test, it replays the seeds and the past findings in its module's {@code src/test/resources/fuzz/CLASS}.
 */
public abstract class FuzzTarget {
    @TestFactory
    Stream<DynamicTest> itsInvariantsHoldOnTheSeedsAndOnPastFindings() throws Exception {
        var target = getClass().getMethod("fuzzerTestOneInput", byte[].class);
        List<Path> inputs = PrivateFiles.entries(
                Path.of("src/test/resources/fuzz", getClass().getSimpleName()).toAbsolutePath());
        assertThat(inputs).isNotEmpty();
        return inputs.stream()
                .map(input -> DynamicTest.dynamicTest(
                        input.getFileName().toString(), () -> target.invoke(null, (Object) Files.readAllBytes(input))));
    }

    /** What a parser gives, or nothing if it refuses. A refusal must be one printable line; anything else is a fault. */
    protected static <T> Optional<T> unlessRefused(Supplier<T> parse) {
        try {
            return Optional.of(parse.get());
        } catch (MikanException e) {
            assertThat(e.getMessage()).isNotBlank().doesNotContainPattern("\\p{Cc}");
            return Optional.empty();
        }
    }
}
