package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the tools show of a variable that is bound to hosts. */
class BoundValuesTest extends ToolsFixture {
    private static final String BOUND = "tangerine-0123456789";

    private final ByteArrayOutputStream shown = new ByteArrayOutputStream();

    @BeforeAll
    void bind() {
        sandbox.vault().putEnv("BOUND", BOUND, List.of("example.com"));
    }

    private OutputCleaner cleanerOf(String... pieces) throws IOException {
        shown.reset();
        var cleaner = new OutputCleaner(sandbox.vault().mask(), shown::writeBytes);
        for (String piece : pieces) {
            cleaner.write(piece.getBytes(UTF_8));
        }
        return cleaner;
    }

    @ParameterizedTest
    @ValueSource(strings = {"t", "tang", "tanx", "tangerine-012345678"})
    void unfinishedOutputLooksTheSameWhetherOrNotItBeginsTheValue(String guess) throws IOException {
        assertThat(cleanerOf("is ", guess).held()).asString(UTF_8).isEqualTo("is " + guess);
        cleanerOf("is ", guess).settle();
        assertThat(shown.toString(UTF_8)).isEqualTo("is " + guess);
    }

    @Test
    void theValueIsMaskedInPiecesAndSoIsItsRestAfterALookAtItsStart() throws IOException {
        cleanerOf(BOUND.split("(?<=.)", -1)).close();
        assertThat(shown.toString(UTF_8)).isEqualTo("[masked BOUND]");

        try (OutputCleaner cleaner = cleanerOf("tang")) {
            cleaner.settle();
            cleaner.write((BOUND.substring(4) + " end").getBytes(UTF_8));
        }
        assertThat(shown.toString(UTF_8)).isEqualTo("tang[masked BOUND] end");
    }

    @Test
    void theStartOfAnUnboundValueIsStillKeptBack() throws IOException {
        cleanerOf("is ", SECRET.substring(0, 6)).settle();
        assertThat(shown.toString(UTF_8)).isEqualTo("is ");
    }

    @Test
    void withAFilterTheDescriptionOfBashSaysWhatAPlaceholderIsAndWhoAllowsHosts(@TempDir Path directory) {
        PrivateFiles.write(
                directory.resolve("state/settings.json"), "{\"sandbox\": {\"network\": \"filtered\"}}".getBytes(UTF_8));
        try (var filtered = Sandboxes.builder()
                .mode("local")
                .stateDirectory(directory.resolve("state"))
                .workspace(directory.resolve("workspace"))
                .open()) {
            assertThat(AgentTools.of(filtered.conversation("D1"))
                            .definitions()
                            .getFirst()
                            .description())
                    .contains("The network is filtered", "only an administrator", "placeholder")
                    .hasSizeLessThanOrEqualTo(SchemasTest.MAX_DESCRIPTION);
        }
    }

    @Test
    void withNoFilterTheStatusSaysThatItIsWithheld() {
        assertThat(ok("sandbox", "action", "status")).endsWith("the network is not filtered: BOUND");
        assertThat(AgentTools.of(sandbox).definitions().getFirst().description())
                .doesNotContain("filtered");
    }
}
