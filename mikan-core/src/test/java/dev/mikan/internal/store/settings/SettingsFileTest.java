package dev.mikan.internal.store.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.WorkspaceMount;
import dev.mikan.backends.local.LocalProvider;
import dev.mikan.internal.egress.EgressSettings;
import dev.mikan.spi.Network;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsFileTest {
    private static final String CLEAN = """
            {
              "llm": {"model": "any", "sandbox": 1},
              "sandbox": {"cpus": "0.5", "memory": "1g", "image": {"workspaceMount": "full"}}
            }
            """;

    private static final Settings DEFAULTS = new Settings(
            Optional.empty(),
            Optional.empty(),
            Limits.NONE,
            Limits.NONE,
            Limits.NONE,
            Duration.ofMinutes(10),
            Duration.ofMinutes(10),
            200,
            0,
            Network.BRIDGE,
            EgressSettings.NONE,
            WorkspaceMount.PRIVATE,
            false,
            false,
            Optional.empty(),
            "auto",
            Map.of(),
            1L << 30,
            20,
            Optional.empty(),
            Optional.empty(),
            "LocalOptions[readOnlyPaths=[]]");

    @TempDir
    Path state;

    private final List<String> warnings = new ArrayList<>();

    private SettingsFile open() {
        return new SettingsFile(
                state,
                section -> new LocalProvider().readSettings(section).toString(),
                event -> warnings.add(((Event.Warning) event).message()));
    }

    private void save(String text) throws IOException {
        Files.writeString(state.resolve("settings.json"), text);
    }

    private Settings read(String members) throws IOException {
        save("{\"sandbox\": {" + members + "}}");
        return open().current();
    }

    @Test
    void withNoFileOrNoValuesTheDefaultsHold() throws IOException {
        assertThat(open().current()).isEqualTo(DEFAULTS);
        assertThat(state).isEmptyDirectory();
        assertThat(read("\"cpus\": null, \"boost\": null, \"defaultSharedVault\": \"\""))
                .isEqualTo(DEFAULTS);
        assertThat(warnings).isEmpty();
    }

    @Test
    void everyKeyReachesItsPlace() throws IOException {
        Settings settings = read("""
                "cpus": 0.5, "memory": "512Mi", "boost": {"cpus": "2", "memory": "2GB"}, "max.cpus": 4,
                "idleTimeout": "1h30m", "timeout": "90s", "maxRunning": 7, "network": "none",
                "projectFiles": true, "defaultSharedVault": "team",
                "shell": "/bin/zsh", "env": {"CI": true, "WORKERS": 4}, "jobOutput": "100m",
                "image": {"workspaceMount": "full", "sharedReadOnly": true}, "local": {"readOnlyPaths": ["/opt/tools"]}
                """);
        assertThat(settings)
                .isEqualTo(new Settings(
                        Optional.empty(),
                        Optional.empty(),
                        Limits.NONE.withCpus(0.5).withMemoryBytes(512 << 20),
                        Limits.NONE.withCpus(2).withMemoryBytes(2L << 30),
                        Limits.NONE.withCpus(4),
                        Duration.ofMinutes(90),
                        Duration.ofSeconds(90),
                        7,
                        0,
                        Network.NONE,
                        EgressSettings.NONE,
                        WorkspaceMount.FULL,
                        true,
                        true,
                        Optional.of("team"),
                        "/bin/zsh",
                        Map.of("CI", "true", "WORKERS", "4"),
                        100L << 20,
                        20,
                        Optional.empty(),
                        Optional.empty(),
                        "LocalOptions[readOnlyPaths=[/opt/tools]]"));
        assertThat(warnings).isEmpty();
    }

    @Test
    void aKeyThatIsBothDottedAndNestedIsRefused() {
        assertThatThrownBy(() -> read("\"max.cpus\": 1, \"max\": {\"cpus\": 2}"))
                .hasMessageContaining("sandbox.max.cpus is set twice");
    }

    @ParameterizedTest
    @CsvSource({
        "UTF-8, true",
        "UTF-16LE, true",
        "UTF-16BE, true",
        "UTF-16LE, false",
        "UTF-16BE, false",
        "UTF-32LE, true"
    })
    void aFileReadsTheSameInEveryUnicodeEncodingWithStraySpaceAndComments(String charset, boolean mark)
            throws IOException {
        save(CLEAN);
        Settings clean = open().current();
        assertThat(clean.workspaceMount()).isEqualTo(WorkspaceMount.FULL);
        String messy = "\n// ours\n" + CLEAN.replace("\"1g\"", "\" 1G \"").replace("\"full\"", "\"Full\",");
        Files.write(
                state.resolve("settings.json"),
                ((mark ? "\ufeff" : "") + messy.replace("\n", " \r\n")).getBytes(Charset.forName(charset)));
        assertThat(open().current()).isEqualTo(clean);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "cpus": 0                             | sandbox.cpus
            "cpus": "0,5"                         | sandbox.cpus
            "cpus": 1e999999999                   | sandbox.cpus
            "memory": 512                         | sandbox.memory
            "boost": {"memory": "lots"}           | sandbox.boost.memory
            "boost": "4g"                         | sandbox.boost
            "idleTimeout": 600                    | sandbox.idleTimeout
            "timeout": "0s"                       | sandbox.timeout
            "timeout": "10 months"                | sandbox.timeout
            "maxRunning": 1.5                     | sandbox.maxRunning
            "network": "host"                     | sandbox.network
            "projectFiles": "yes"                 | sandbox.projectFiles
            "defaultSharedVault": "../d123"       | sandbox.defaultSharedVault
            "local": {"readOnlyPaths": ["opt"]}   | sandbox.local.readOnlyPaths
            """)
    void aBadValueIsRefusedWithItsFileItsKeyAndWhatItMustBe(String member, String key) {
        assertThatThrownBy(() -> read(member))
                .isInstanceOf(MikanException.class)
                .hasMessageContainingAll(state.resolve("settings.json").toString(), key, "must be");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '^', textBlock = """
            ^^                                       | is empty
            []                                       | not a JSON object
            {"sandbox": {"cpus": 1                   | ends too early
            {"token": hunter2secret}                 | line 1, column
            {“sandbox”: {}}                          | straight double quotes
            {"sandbox": {"cpus": 1, "cpus": 2}}      | 'cpus' is set twice
            ```json {}                               | Remove the ``` lines
            {} {}                                    | more after the closing brace
            """)
    void aBrokenFileIsRefusedWithItsCauseAndNotItsContent(String text, String cause) throws IOException {
        save(text);
        assertThatThrownBy(this::open)
                .isInstanceOf(MikanException.class)
                .hasMessageContaining(cause)
                .hasMessageNotContaining("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"sandbox": {"cpus": 1,~~"cpus": 2}}             | line 3: 'cpus' is set twice
            {"sandbox": {"cpus": 1},~"sandbox": {"cpus": 2}} | line 2: 'cpus' is set twice
            {~"sandbox": "big"}                              | line 2: sandbox must be an object
            {}~~{}                                           | line 3: there is more
            """)
    void aFaultInValidJsonIsRefusedWithItsLine(String lines, String fault) throws IOException {
        save(lines.replace('~', '\n'));
        assertThatThrownBy(this::open).hasMessageContaining(fault);
    }

    @Test
    void aRepeatedKeyInAnotherProgramsSectionIsAccepted() throws IOException {
        save("{\"llm\": {\"model\": 1, \"model\": 1e999}, \"sandbox\": {\"maxRunning\": 7.0}}");
        assertThat(open().current().maxRunning()).isEqualTo(7);
    }

    @Test
    void aHugeOrEndlesslyNestedFileIsRefused() throws IOException {
        save("{}" + " ".repeat(1 << 20));
        assertThatThrownBy(this::open).hasMessageContaining("limit of 1 MiB");
        assertThatThrownBy(() -> read("\"x\": " + "[".repeat(100_000))).hasMessageContaining("nested too deeply");
    }

    @ParameterizedTest
    @CsvSource({
        "memmory, memory",
        "cpu, cpus",
        "idle_timeout, idleTimeout",
        "workspaceMount, image.workspaceMount",
        "bost, boost"
    })
    void anUnknownKeyIsAWarningThatNamesTheNearest(String key, String nearest) throws IOException {
        assertThat(read("\"" + key + "\": 1")).isEqualTo(DEFAULTS);
        assertThat(warnings)
                .singleElement()
                .asString()
                .contains("sandbox." + key)
                .endsWith("sandbox." + nearest + ".");
    }

    @Test
    void everySaveIsSeenEvenWithTheSameSizeAndTime() throws IOException {
        SettingsFile file = open();
        for (int count = 10; count < 30; count++) {
            save("{\"sandbox\": {\"maxRunning\": " + count + "}}");
            Files.setLastModifiedTime(state.resolve("settings.json"), FileTime.fromMillis(0));
            assertThat(file.current().maxRunning()).isEqualTo(count);
        }
        assertThat(file.current()).isSameAs(file.current());
        Files.delete(state.resolve("settings.json"));
        assertThat(file.current().maxRunning()).isEqualTo(29);
    }

    @Test
    void theLastGoodSettingsStayThroughABadSaveWithOneWarning() throws IOException {
        save(CLEAN);
        SettingsFile file = open();
        Settings good = file.current();
        for (String bad : List.of("", "{\"sandbox\": {\"cpus\": -1}}", " ".repeat(2 << 20))) {
            warnings.clear();
            save(bad);
            assertThat(List.of(file.current(), file.current(), file.current())).containsOnly(good);
            assertThat(warnings).singleElement().asString().contains("last good settings");
            assertThatThrownBy(file::allOrThrow).hasMessageContaining("The settings cannot be read");
        }
        save("{}");
        assertThat(file.allOrThrow().plain()).isEqualTo(DEFAULTS);
        assertThat(file.current()).isEqualTo(DEFAULTS);
    }
}
