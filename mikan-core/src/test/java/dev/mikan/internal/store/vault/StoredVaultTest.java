package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.Vault;
import dev.mikan.Vault.StoredFile;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StoredVaultTest {
    private static final byte[] KEY = "key".getBytes(UTF_8);
    private static final String DOT_ENV = """
            # A comment

            export TOKEN=abc # trailing
              SPACED = two words\s
            HASH=p#ss
            SINGLE='a\\n $HOME #b'
            DOUBLE="say \\"hi\\"\\n" # trailing
            PEM="-----BEGIN KEY-----
            abc==
            -----END KEY-----"
            EMPTY=
            UNI=蜜柑
            """;

    private final List<Event> events = new CopyOnWriteArrayList<>();
    private Path state;
    private VaultStore vaults;
    private StoredVault vault;

    @BeforeEach
    void open(@TempDir Path directory) throws IOException {
        state = directory.toRealPath().resolve("state");
        vaults = TestVaults.open(state, events::add);
        vault = vaults.byKey("d1");
    }

    private void useDefaultProfile() {
        PrivateFiles.write(
                state.resolve("settings.json"), "{\"sandbox\": {\"defaultSharedVault\": \"team\"}}".getBytes(UTF_8));
    }

    @Test
    void readingListingAndRefusalsCreateNothing() {
        assertThat(vault.snapshot().variables()).isEmpty();
        assertThat(vault.files()).isEmpty();
        assertThat(vault.removeEnv("A") || vault.removeFile("a") || vaults.deleteShared("team"))
                .isFalse();
        assertThat(vaults.sharedNames()).isEmpty();
        assertThatThrownBy(() -> vault.putEnv(Map.of("GOOD", "1", "ghp-secret", "2")))
                .hasMessageNotContaining("ghp");
        assertThatThrownBy(() -> vault.putEnv("A", "x".repeat(128_001))).hasMessageContaining("128,000");
        assertThatThrownBy(() -> vault.putFile("a", new byte[Vault.MAX_FILE_BYTES + 1]))
                .hasMessageContaining("10 MiB");
        assertThatThrownBy(() -> vaults.shared("../d1")).hasMessageContaining("cannot name a shared profile");
        assertThat(state).doesNotExist();
        assertThat(events).isEmpty();
    }

    @Test
    void changesArePrivateOnDiskSeenByOthersAndAnnouncedByName() throws IOException {
        StoredVault other = TestVaults.open(state, event -> {}).byKey("d1");
        assertThat(other.snapshot().variables()).isEmpty();
        vault.putEnv("A", "secret");
        vault.putFile(".ssh/id", KEY);
        assertThat(other.snapshot().variables()).isEqualTo(Map.of("A", "secret"));
        try (Stream<Path> paths = Files.walk(state)) {
            for (Path path : paths.toList()) {
                assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                        .isEqualTo(Files.isDirectory(path) ? "rwx------" : "rw-------");
            }
        }
        assertThat(vault.removeEnv("A") && vault.removeFile(".ssh")).isTrue();
        assertThat(other.snapshot().variables()).isEmpty();
        assertThat(other.files()).isEmpty();
        assertThat(events)
                .containsExactly(
                        new Event.VaultChanged("d1", "set", "A"),
                        new Event.VaultChanged("d1", "put", ".ssh/id"),
                        new Event.VaultChanged("d1", "unset", "A"),
                        new Event.VaultChanged("d1", "remove", ".ssh"));
    }

    @Test
    void variablesThatNoProcessCouldBeGivenTogetherAreRefused() {
        IntStream.range(0, 8).forEach(i -> vault.putEnv("V" + i, "x".repeat(128_000)));
        assertThatThrownBy(() -> vault.putEnv("V8", "x".repeat(128_000))).hasMessageContaining("1 MiB together");
        assertThat(vault.snapshot().variables()).hasSize(8);
    }

    @ParameterizedTest
    @CsvSource({
        "UTF-8, false, LF",
        "UTF-8, true, CRLF",
        "UTF-16LE, true, CRLF",
        "UTF-16BE, true, LF",
        "UTF-16LE, false, CR"
    })
    void aDotEnvImportsTheSameHoweverItWasSaved(String charset, boolean mark, String ending) {
        String text = (mark ? "\ufeff" : "")
                + DOT_ENV.replace("\n", ending.replace("CR", "\r").replace("LF", "\n"));
        assertThat(vault.importEnv(text.getBytes(Charset.forName(charset)), ".env"))
                .hasSize(8)
                .isSorted();
        assertThat(vault.snapshot().variables())
                .isEqualTo(Map.of(
                        "TOKEN", "abc",
                        "SPACED", "two words",
                        "HASH", "p#ss",
                        "SINGLE", "a\\n $HOME #b",
                        "DOUBLE", "say \"hi\"\n",
                        "PEM", "-----BEGIN KEY-----\nabc==\n-----END KEY-----",
                        "EMPTY", "",
                        "UNI", "蜜柑"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hunter2",
                "B: hunter2",
                "1B=hunter2",
                "B=\"hunter2",
                "B='hunter2' x",
                "B=\"hunter2\nD=\"#f00\"",
                "B='hunter2\nexport D=''",
                "PATH=$PATH:hunter2",
                "PATH=/home/hunter2/bin",
                "HOME=/home/hunter2",
                "TMPDIR=/var/folders/hunter2",
                "PYTHONPATH=${PYTHONPATH}:hunter2",
                "B=hunter2\0",
                "B=hunter2é",
                "B=-----BEGIN hunter2\nabc="
            })
    void aBrokenLineIsNamedWithoutItsValueAndNothingIsImported(String line) {
        vault.putEnv("A", "old");
        assertThatThrownBy(() -> vault.importEnv(("A=new\r\n\r\n" + line + "\nC=1\n").getBytes(ISO_8859_1), "my.env"))
                .hasMessageStartingWith("my.env, line 3: ")
                .hasMessageNotContaining("hunter2");
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("A", "old"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "..",
                "../d2/env",
                "a/../../b",
                "/etc/passwd",
                "~/x",
                "",
                "a//b",
                "a\nb",
                "..\\b",
                "env",
                "ENV",
                "env/x",
                ".mikan-targets"
            })
    void aFileNameThatLeavesTheVaultOrIsItsOwnIsRefused(String name) {
        vault.putEnv("A", "1");
        assertThatThrownBy(() -> vault.putFile(name, KEY)).isInstanceOf(MikanException.class);
        assertThatThrownBy(() -> vault.removeFile(name)).isInstanceOf(MikanException.class);
        assertThat(vault.files()).isEmpty();
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("A", "1"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "relative/path", "~", "~other/x", "~/../x", "/a/./b", "/a\tb"})
    void aTargetMustBeAPlainPathFromTheRootOrTheHome(String target) {
        assertThatThrownBy(() -> vault.putFile("key", KEY, target)).hasMessageContaining("cannot be a target");
    }

    @Test
    void aFileKeepsItsTargetUntilItIsRemoved() {
        vault.putFile("key", KEY, "$HOME/.ssh/");
        vault.putFile("key", KEY);
        vault.putFile("gcloud-adc.json", KEY);
        assertThat(vault.files())
                .containsExactly(
                        new StoredFile("gcloud-adc.json", "~/.config/gcloud/application_default_credentials.json"),
                        new StoredFile("key", "~/.ssh/key"));
        vault.removeFile("key");
        vault.putFile("key", KEY);
        assertThat(vault.files()).contains(new StoredFile("key", "~/key"));
    }

    @Test
    void aFilesTextIsMaskedLikeAValueUntilItIsRotatedOrRemoved() {
        String first = "-----BEGIN KEY-----\nfirst\n-----END KEY-----\n";
        String second = first.replace("first", "other");
        vault.putEnv("key", "a-variable");
        vault.putFile("key", first.getBytes(UTF_8));
        assertThat(vault.mask().apply(first + "a-variable")).isEqualTo("[masked key]\n[masked key]");

        vault.putFile("key", second.getBytes(UTF_8));
        assertThat(vault.mask().apply(first + second)).isEqualTo(first + "[masked key]\n");
        vault.removeFile("key");
        assertThat(vault.mask().apply(second)).isEqualTo(second);
    }

    @Test
    void largeFilesNeverCrowdASmallOneOutOfTheMask() {
        for (char letter = 'a'; letter <= 'i'; letter++) {
            vault.putFile(
                    "large-" + letter, String.valueOf(letter).repeat(128_000).getBytes(UTF_8));
        }
        vault.putFile("small", "12345678".getBytes(UTF_8));
        assertThat(vault.mask().apply("12345678 " + "h".repeat(128_000))).isEqualTo("[masked small] [masked large-h]");
        assertThat(vault.mask().apply("i".repeat(128_000))).hasSize(128_000);
    }

    @Test
    void twoFilesCannotShareAPlace() {
        vault.putFile(".ssh/id", KEY);
        assertThatThrownBy(() -> vault.putFile("other", KEY, "~/.ssh/id")).hasMessageContaining("clashes with");
        assertThatThrownBy(() -> vault.putFile(".ssh", KEY, "/x")).hasMessageContaining("clashes with");
        assertThatThrownBy(() -> vault.putFile(".ssh/id/x", KEY, "/x")).hasMessageContaining("clashes with");
        assertThat(vault.files()).containsExactly(new StoredFile(".ssh/id", "~/.ssh/id"));
    }

    @Test
    void aDirectoryThatTheOperatorLinkedInIsReadButNeverChanged(@TempDir Path outside) throws IOException {
        vault.putEnv("A", "1");
        Files.write(outside.resolve("config"), KEY);
        Files.createSymbolicLink(state.resolve("vaults/d1/.kube"), outside);
        assertThat(vault.files()).containsExactly(new StoredFile(".kube/config", "~/.kube/config"));
        assertThatThrownBy(() -> vault.putFile(".kube/new", KEY)).hasMessageContaining("only linked");
        assertThatThrownBy(() -> vault.removeFile(".kube/config")).hasMessageContaining("only linked");
        vault.delete();
        assertThat(outside.toFile().list()).containsExactly("config");
    }

    @Test
    void theOriginalsStateOpensUnchangedAndGetsNoDefaultProfile() throws IOException {
        TestVaults.copyOriginalState(state);
        assertThat(new SettingsFile(state, section -> "", events::add).current().boost())
                .hasToString("2 CPU, 4g memory");
        useDefaultProfile();
        StoredVault original = vaults.byKey("d123");
        assertThat(original.snapshot().variables()).isEqualTo(TestVaults.originalVariables());
        assertThat(original.files())
                .containsExactly(
                        new StoredFile(".ssh/config", "~/.ssh/config"),
                        new StoredFile("gws.json", "~/.config/gws/credentials.json"));
        assertThat(vaults.byKey("container-mikan-tools").snapshot().variables()).isEqualTo(Map.of("TOOL", "1"));
        assertThat(vaults.sharedNames()).containsExactly("team");
        assertThat(events).isEmpty();
    }

    @Test
    void aCopyOverwritesVariablesByNameAndFilesByTargetKeepsTheRestAndOutlivesItsProfile() {
        Vault team = vaults.createShared("team");
        assertThatThrownBy(() -> vaults.createShared("team")).hasMessageContaining("already exists");
        team.putEnv(Map.of("BOTH", "team", "PEM", "a\nb"));
        team.putFile("key", KEY, "/etc/key");
        vault.putEnv(Map.of("BOTH", "own", "OWN", "own"));
        vault.putFile("key", new byte[1]);
        vault.putFile("old", new byte[1], "/etc/key");
        assertThat(vaults.copyShared("team", "D1")).containsExactly("BOTH", "PEM", "old");
        assertThat(vaults.deleteShared("team")).isTrue();
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("BOTH", "team", "PEM", "a\nb", "OWN", "own"));
        assertThat(vault.files()).containsExactly(new StoredFile("key", "~/key"), new StoredFile("old", "/etc/key"));
        assertThat(state.resolve("vaults/d1/old")).hasBinaryContent(KEY);
        assertThatThrownBy(() -> vaults.copyShared("team", "D1")).hasMessageContaining("no shared profile team");
    }

    @Test
    void aWholePathAndAQuotedBlockThatEndsInAnEqualsSignStillImport() {
        vault.importEnv("PATH=/opt/bin:/usr/bin\nKEY=\"one\ntwo=\" # note\n".getBytes(UTF_8), ".env");
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("PATH", "/opt/bin:/usr/bin", "KEY", "one\ntwo="));
    }

    @Test
    void aPlacedFileGetsAFreeNameAndReplacesOnlyTheFileAtItsTarget() {
        assertThat(vault.placeFile("config", KEY, "$HOME/.kube").file())
                .isEqualTo(new StoredFile("config", "~/.kube/config"));
        assertThat(vault.placeFile("config", KEY, "").file()).isEqualTo(new StoredFile("2-config", "~/config"));
        assertThat(vault.placeFile("", KEY, "/srv/app/env").file())
                .isEqualTo(new StoredFile("srv/app/env", "/srv/app/env"));
        assertThat(vault.placeFile("more", KEY, "/srv/app").file()).isEqualTo(new StoredFile("more", "/srv/app/more"));
        assertThat(vault.placeFile("other", KEY, "~/config").replaced()).isTrue();
        assertThat(vault.files()).hasSize(4);
    }

    @Test
    void theDefaultProfileIsCopiedOnceAtFirstUseAndNeverToAContainersVault() {
        vaults.shared("team").putEnv(Map.of("A", "1", "B", "2"));
        useDefaultProfile();
        assertThat(vault.envNames()).containsExactly("A", "B");
        assertThat(state.resolve("vaults/d1")).doesNotExist();

        events.clear();
        IntStream.range(0, 16)
                .parallel()
                .forEach(i ->
                        assertThat(vaults.byKey("d1").snapshot().variables()).hasSize(2));
        assertThat(events).containsExactly(new Event.VaultChanged("d1", "copy", "shared/team"));
        vault.removeEnv("A");
        vault.removeEnv("B");
        assertThat(vaults.byKey("d1").snapshot().variables()).isEmpty();
        assertThat(TestVaults.open(state, Optional.of("container-tools"), events::add)
                        .forCommands("d1")
                        .snapshot()
                        .variables())
                .isEmpty();

        vault.delete();
        vault.putEnv("A", "own");
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("A", "own", "B", "2"));
    }

    @Test
    void aCopyOfTheDefaultProfileThatACrashCutShortIsMadeAgain() {
        vaults.shared("team").putEnv("A", "1");
        useDefaultProfile();
        PrivateFiles.write(state.resolve("vaults/.mikan-tmp-d1/half"), KEY);
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("A", "1"));
        assertThat(vault.files()).isEmpty();
        assertThat(state.resolve("vaults").toFile().list()).containsExactlyInAnyOrder("d1", "shared");
    }

    @Test
    void aMissingDefaultProfileIsOneWarning() {
        useDefaultProfile();
        assertThat(vault.snapshot().variables()).isEmpty();
        assertThat(vaults.byKey("d2").snapshot().variables()).isEmpty();
        assertThat(events).singleElement().asString().contains("team, which does not exist");
    }
}
