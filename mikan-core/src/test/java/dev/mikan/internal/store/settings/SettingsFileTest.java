package dev.mikan.internal.store.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.WorkspaceMount;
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
import java.util.OptionalLong;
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

    @TempDir
    Path state;

    private final List<String> warnings = new ArrayList<>();

    private SettingsFile open() {
        return new SettingsFile(state, event -> warnings.add(((Event.Warning) event).message()));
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
        assertThat(open().current()).isEqualTo(Settings.DEFAULTS);
        assertThat(state).isEmptyDirectory();
        assertThat(read("\"cpus\": null, \"boost\": null, \"defaultSharedVault\": \"\""))
                .isEqualTo(Settings.DEFAULTS);
        assertThat(warnings).isEmpty();
    }

    @Test
    void everyKeyReachesItsPlace() throws IOException {
        Settings settings = read("""
                "cpus": 0.5, "memory": "512Mi", "boost": {"cpus": "2", "memory": "2GB"}, "max.cpus": 4,
                "idleTimeout": "1h30m", "timeout": "90s", "maxRunning": 7, "network": "none",
                "subnetPool": "172.30.8.0/22", "projectFiles": true, "defaultSharedVault": "team",
                "image": {"workspaceMount": "full", "sharedReadOnly": true, "user": "1000:1000", "runtime": "runsc"},
                "ssh": {"identityFile": "~/key", "knownHostsFile": "/etc/hosts.known"},
                "local": {"readOnlyPaths": ["/opt/tools"]},
                "kubernetes": {"namespace": "bots", "storageClass": "fast", "storageSize": "5Gi", "sharedClaim": "common",
                  "runtimeClass": "gvisor", "nodeSelector": {"kubernetes.io/os": "linux"}, "pullSecrets": ["registry"],
                  "tolerations": [{"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}]}
                """);
        assertThat(settings)
                .isEqualTo(new Settings(
                        Limits.NONE.withCpus(0.5).withMemoryBytes(512 << 20),
                        Limits.NONE.withCpus(2).withMemoryBytes(2L << 30),
                        Limits.NONE.withCpus(4),
                        Duration.ofMinutes(90),
                        Duration.ofSeconds(90),
                        7,
                        Settings.Network.NONE,
                        "172.30.8.0/22",
                        true,
                        Optional.of("team"),
                        new Settings.Image(WorkspaceMount.FULL, true, Optional.of("1000:1000"), Optional.of("runsc")),
                        new Settings.Ssh(
                                Optional.of(System.getProperty("user.home") + "/key"), Optional.of("/etc/hosts.known")),
                        new Settings.Local(List.of(Path.of("/opt/tools"))),
                        new Settings.Kubernetes(
                                Optional.of("bots"),
                                Optional.of("fast"),
                                "5Gi",
                                Optional.of("common"),
                                Optional.of("gvisor"),
                                Map.of("kubernetes.io/os", "linux"),
                                List.of(new Settings.Toleration(
                                        Optional.of("k"),
                                        Optional.of("Exists"),
                                        Optional.empty(),
                                        Optional.of("NoExecute"),
                                        OptionalLong.of(30))),
                                List.of("registry"))));
        assertThat(warnings).isEmpty();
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
        assertThat(clean.image().workspaceMount()).isEqualTo(WorkspaceMount.FULL);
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
            "subnetPool": "10.1.2.3/16"           | sandbox.subnetPool
            "subnetPool": "10.300.0.0/16"         | sandbox.subnetPool
            "projectFiles": "yes"                 | sandbox.projectFiles
            "defaultSharedVault": "../d123"       | sandbox.defaultSharedVault
            "image": {"user": ["root"]}           | sandbox.image.user
            "local": {"readOnlyPaths": ["opt"]}   | sandbox.local.readOnlyPaths
            "kubernetes": {"storageSize": "5g"}   | sandbox.kubernetes.storageSize
            "kubernetes": {"tolerations": [{"effect": "x"}]} | sandbox.kubernetes.tolerations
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
        assertThat(read("\"" + key + "\": 1")).isEqualTo(Settings.DEFAULTS);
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
        assertThat(file.current()).isEqualTo(Settings.DEFAULTS);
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
        }
        save("{}");
        assertThat(file.current()).isEqualTo(Settings.DEFAULTS);
    }
}
