package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.Vault;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BoundSecretsTest {
    private static final String VALUE = "real-value-0123456789";
    private static final List<String> HOSTS = List.of("github.com", "*.example.com:8443");

    private final List<Event> events = new CopyOnWriteArrayList<>();
    private Path state;
    private Path env;
    private VaultStore vaults;
    private StoredVault vault;

    @BeforeEach
    void open(@TempDir Path directory) throws IOException {
        state = directory.toRealPath().resolve("state");
        env = state.resolve("vaults/d1/env");
        vaults = TestVaults.open(state, events::add);
        vault = vaults.byKey("d1");
    }

    private static BoundSecret secretOf(StoredVault vault) {
        assertThat(vault.snapshot().boundSecrets()).hasSize(1);
        return vault.snapshot().boundSecrets().getFirst();
    }

    @Test
    void aBoundVariableIsListedAndMaskedButIsNoVariableAndNoFile() {
        vaults.conversation("D1").putEnv("T", VALUE, List.of("GitHub.com.", "*.example.com:8443", "github.com"));
        vault.putEnv("PLAIN", "1");

        assertThat(vault.envNames()).containsExactly("PLAIN", "T");
        assertThat(vaults.conversation("D1").hosts()).isEqualTo(Map.of("T", HOSTS));
        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("PLAIN", "1"));
        assertThat(vault.files()).isEmpty();
        BoundSecret secret = secretOf(vault);
        assertThat(secret.value()).isEqualTo(VALUE);
        assertThat(secret.placeholder()).matches("mikan_[A-Za-z0-9]{26}");
        assertThat(vault.mask().apply(VALUE + " " + secret.placeholder()))
                .isEqualTo("[masked T] " + secret.placeholder());
        assertThat(vault.snapshot().boundSecrets()).isSameAs(vault.snapshot().boundSecrets());
    }

    @Test
    void aBoundValueIsMaskedEvenIfItLooksLikeASetting() {
        vault.putEnv("NODE_ENV", "production", HOSTS);
        assertThat(vault.mask().apply("production")).isEqualTo("[masked NODE_ENV]");
    }

    @Test
    void aPlaceholderIsAsLongAsTheBytesOfALongValue() {
        vault.putEnv("T", "蜜".repeat(20), HOSTS);
        assertThat(secretOf(vault).placeholder()).matches("mikan_[A-Za-z0-9]{54}");
        assertThat(secretOf(vault).value()).isEqualTo("蜜".repeat(20));
    }

    /** Older versions skip comments, and take only a line with an equals sign as a variable. */
    @Test
    void bindingLeavesOneCommentWithNoEqualsSignAndNoEarlierValue() throws IOException {
        vault.putEnv("T", "earlier\nvalue");
        vault.putEnv("T", "a=" + VALUE, HOSTS);
        assertThat(Files.readAllLines(env)).allMatch(line -> line.startsWith("#") && !line.contains("="));
        assertThat(Files.readString(env)).containsOnlyOnce(" T ").doesNotContain(VALUE);
        assertThat(env.getParent().toFile().list()).containsExactly("env");
    }

    @Test
    void everyWayToStoreAValueKeepsTheBindingAndThePlaceholder() {
        vault.putEnv("T", VALUE, HOSTS);
        BoundSecret first = secretOf(vault);
        vaults.shared("team").putEnv("T", "copied");
        Map<String, Runnable> ways = Map.of(
                "one", () -> vault.putEnv("T", "one"),
                "many", () -> vault.putEnv(Map.of("T", "many")),
                "imported", () -> vault.importEnv("T=imported".getBytes(UTF_8), ".env"),
                "copied", () -> vaults.copyShared("team", "d1"));
        ways.forEach((value, way) -> {
            way.run();
            assertThat(secretOf(vault)).isEqualTo(new BoundSecret("T", value, first.placeholder(), first.hosts()));
            assertThat(vault.snapshot().variables()).isEmpty();
        });

        vault.putEnv("T", "moved", List.of("example.test"));
        assertThat(secretOf(vault).placeholder()).isEqualTo(first.placeholder());
        assertThat(vault.hosts()).isEqualTo(Map.of("T", List.of("example.test")));
    }

    @Test
    void unbindingAndRemovingLeaveNothingOfTheBoundValue() {
        vault.putEnv("T", VALUE, HOSTS);
        vault.putEnv("T", "open", List.of());
        assertThat(env).hasContent("T=open\n");
        vault.putEnv("T", VALUE, HOSTS);
        assertThat(vault.removeEnv("T")).isTrue();
        assertThat(env).isEmptyFile();
        assertThat(events)
                .map(event -> ((Event.VaultChanged) event).action())
                .containsExactly("set", "bind", "set", "unbind", "set", "bind", "unset");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " ", "sec\rret", "secret\n", "sec\tret", "sec\u007fret", "sec\u0085ret"})
    void aValueThatCannotStandInAHeaderIsRefusedByEveryWayAndNothingChanges(String bad) throws IOException {
        vault.putEnv("T", VALUE, HOSTS);
        vaults.shared("team").putEnv(Map.of("A", "1", "T", bad));
        String before = Files.readString(env);
        for (ThrowingCallable way : List.<ThrowingCallable>of(
                () -> vault.putEnv("NEW", bad, HOSTS),
                () -> vault.putEnv("T", bad),
                () -> vault.putEnv(Map.of("A", "1", "T", bad)),
                () -> vault.importEnv(("A=1\nT='" + bad + "'").getBytes(UTF_8), ".env"),
                () -> vaults.copyShared("team", "d1"))) {
            assertThatThrownBy(way).isInstanceOf(MikanException.class).hasMessageContaining("bound to hosts");
            assertThat(Files.readString(env)).isEqualTo(before);
        }
    }

    @Test
    void badHostsAndHostsWithoutAValueAreRefusedBeforeAnythingIsMade() {
        for (String host : List.of("*", "*:443", "https://github.com", "127.0.0.1", "a,b", "")) {
            assertThatThrownBy(() -> vault.putEnv("T", VALUE, List.of(host))).hasMessageContaining("github.com");
        }
        List<String> many = IntStream.rangeClosed(0, Vault.MAX_BOUND_HOSTS)
                .mapToObj(i -> "h" + i + ".example.com")
                .toList();
        assertThatThrownBy(() -> vault.putEnv("T", VALUE, many)).hasMessageContaining("at most 32");
        assertThatThrownBy(() -> vault.putEnv(Map.of(), Map.of("T", HOSTS)))
                .hasMessageContaining("only along with its value");
        assertThat(state).doesNotExist();
    }

    @Test
    void boundValuesCountTowardsTheVaultsSize() {
        IntStream.range(0, 8).forEach(i -> vault.putEnv("T" + i, "x".repeat(128_000), HOSTS));
        assertThatThrownBy(() -> vault.putEnv("MORE", "x".repeat(128_000))).hasMessageContaining("1 MiB");
    }

    @Test
    void eachCopyOfAProfileKeepsTheHostsAndHasItsOwnPlaceholder() {
        StoredVault team = vaults.shared("team");
        team.putEnv("T", VALUE, HOSTS);
        vault.putEnv("T", "own", List.of("example.test"));
        String own = secretOf(vault).placeholder();
        assertThat(vaults.copyShared("team", "d1")).containsExactly("T");
        PrivateFiles.write(
                state.resolve("settings.json"), "{\"sandbox\": {\"defaultSharedVault\": \"team\"}}".getBytes(UTF_8));
        StoredVault fresh = vaults.byKey("d2");
        assertThat(fresh.hosts()).isEqualTo(Map.of("T", HOSTS));

        List<BoundSecret> all = List.of(secretOf(team), secretOf(vault), secretOf(fresh));
        assertThat(all).allSatisfy(secret -> {
            assertThat(secret.value()).isEqualTo(VALUE);
            assertThat(secret.hosts()).map(Object::toString).isEqualTo(HOSTS);
        });
        assertThat(all).map(BoundSecret::placeholder).doesNotHaveDuplicates().doesNotContain(own);
    }

    @Test
    void aPlainLineBesideABoundOneWithholdsBothUntilTheNameIsStoredAgain() throws IOException {
        vault.putEnv("T", VALUE, HOSTS);
        String placeholder = secretOf(vault).placeholder();
        Files.writeString(env, Files.readString(env) + "T=from-an-older-mikan\n");

        assertThat(vault.snapshot().variables()).isEmpty();
        assertThat(vault.snapshot().boundSecrets()).isEmpty();
        assertThat(vault.snapshot().bindingFaults()).singleElement().asString().contains("T is withheld", "again");
        assertThat(vault.mask().apply(VALUE + " from-an-older-mikan")).isEqualTo("[masked T] [masked T]");

        vault.putEnv("T", "mended");
        assertThat(secretOf(vault).placeholder()).isEqualTo(placeholder);
        assertThat(Files.readString(env)).doesNotContain("older");
    }

    @Test
    void aLineThatIsCutWrappedOrChangedAnywhereGivesNothing() throws IOException {
        vault.putEnv("T", VALUE, HOSTS);
        String line = Files.readString(env).strip();
        for (int i = 1; i < line.length(); i++) {
            String head = line.substring(0, i);
            char other = line.charAt(i) == 'x' ? 'y' : 'x';
            for (String damaged : List.of(
                    head, line.substring(i), head + "\n" + line.substring(i), head + other + line.substring(i + 1))) {
                Files.writeString(env, damaged + "\nA=1\n");
                assertThat(vault.snapshot().boundSecrets()).as(damaged).isEmpty();
                assertThat(vault.snapshot().variables()).as(damaged).isEqualTo(Map.of("A", "1"));
            }
        }
    }

    @Test
    void aDamagedLineIsReportedAndANewValueNeedsItsHostsAgain() throws IOException {
        vault.putEnv("T", VALUE, HOSTS);
        Files.writeString(env, Files.readString(env).replace("github.com", "example.test") + "T=plain\n");

        assertThat(vault.snapshot().variables()).isEmpty();
        assertThat(events.getLast())
                .isInstanceOf(Event.Warning.class)
                .asString()
                .contains("T is withheld", "damaged");
        assertThat(vault.hosts()).isEqualTo(Map.of("T", List.of()));
        assertThatThrownBy(() -> vault.putEnv("T", "new")).hasMessageContaining("with its hosts");

        vault.putEnv("T", "new", HOSTS);
        assertThat(secretOf(vault).value()).isEqualTo("new");
        assertThat(vault.snapshot().bindingFaults()).isEmpty();
    }

    @Test
    void aValueThatIsStoredUnderABoundNameAndAnotherAtOnceIsBoundUnderBoth() {
        vault.putEnv("GH_TOKEN", VALUE, HOSTS);
        events.clear();
        vault.putEnv(Map.of("GH_TOKEN", "rotated", "GITHUB_TOKEN", "rotated", "ORG", "acme"));

        assertThat(vault.snapshot().variables()).isEqualTo(Map.of("ORG", "acme"));
        assertThat(vault.hosts()).isEqualTo(Map.of("GH_TOKEN", HOSTS, "GITHUB_TOKEN", HOSTS));
        assertThat(events).hasSize(4).endsWith(new Event.VaultChanged("d1", "bind", "GITHUB_TOKEN"));
    }

    @Test
    void rotatingByAnotherCopyOfAProfileKeepsThePlaceholder() {
        vaults.shared("team").putEnv("T", VALUE, HOSTS);
        vaults.copyShared("team", "d1");
        BoundSecret first = secretOf(vault);
        vaults.shared("team").putEnv("T", "rotated");
        vaults.copyShared("team", "d1");
        assertThat(secretOf(vault)).isEqualTo(new BoundSecret("T", "rotated", first.placeholder(), first.hosts()));
    }

    @Test
    void aLineThatWasJoinedToTheVariableAboveIsNotDeliveredInIt() throws IOException {
        vault.putEnv(Map.of("A", "see #mikan-bound in the docs", "B", "1"));
        vault.putEnv("T", VALUE, HOSTS);
        Files.writeString(env, Files.readString(env).replace("B=1\n", "B=1 "));
        assertThat(vault.snapshot().variables()).containsOnlyKeys("A");
        assertThat(vault.snapshot().bindingFaults()).singleElement().asString().contains("B is withheld");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE"})
    void aLineSurvivesByteOrderMarksCrlfAndAChangeOfTheVariableAbove(Charset charset) throws IOException {
        vault.putEnv("T", VALUE, HOSTS);
        BoundSecret stored = secretOf(vault);
        Files.write(env, ("\ufeffA=1\r\n\ufeff" + Files.readString(env).strip() + "\r\n").getBytes(charset));
        assertThat(secretOf(vault)).isEqualTo(stored);
        vault.putEnv("A", "2");
        assertThat(secretOf(vault)).isEqualTo(stored);
    }
}
