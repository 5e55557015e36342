package dev.mikan.internal.guest.credentials;

import static dev.mikan.Capability.PROJECTED_FILES;
import static dev.mikan.Capability.STREAMING;
import static dev.mikan.Capability.VAULT_ENV;
import static dev.mikan.Capability.VAULT_FILES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.Outcome;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.vault.TestVaults;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The guest here is this machine's {@code sh} with a home of its own, so that its real ssh and git can judge. */
class CredentialDeliveryTest {
    enum Way {
        MOUNTED,
        STREAMED,
        PROJECTED,
        PROJECTED_TO_OWN_HOME
    }

    private final List<String> notices = new CopyOnWriteArrayList<>();
    private final AtomicInteger guestCommands = new AtomicInteger();
    private Path root;
    private Path home;
    private StateDirectory state;
    private SettingsFile settings;
    private StoredVault vault;

    @BeforeEach
    void open(@TempDir Path directory) throws IOException {
        root = directory.toRealPath();
        home = Files.createDirectory(root.resolve("the user's home"));
        state = StateDirectory.open(root.resolve("state"), Optional.empty());
        projectFiles(true);
        settings = new SettingsFile(state.root(), section -> "", event -> {});
        vault = TestVaults.open(state.root(), event -> {}).byKey("d1");
    }

    @AfterEach
    void deleteStreamedCopies() {
        memoryStores().forEach(PrivateFiles::delete);
    }

    private List<Path> memoryStores() {
        return Stream.of("/dev/shm", "/tmp")
                .map(parent -> Path.of(parent, "mikan-" + state.instance() + "-d1"))
                .toList();
    }

    private void projectFiles(boolean on) {
        PrivateFiles.write(
                state.root().resolve("settings.json"),
                ("{\"sandbox\": {\"projectFiles\": " + on + "}}").getBytes(UTF_8));
    }

    /** What a new process would make. */
    private CredentialDelivery delivery(Way way) {
        boolean managed = way == Way.MOUNTED || way == Way.STREAMED;
        return delivery(way, Set.of(VAULT_ENV, STREAMING, managed ? VAULT_FILES : PROJECTED_FILES));
    }

    private CredentialDelivery delivery(Way way, Set<Capability> capabilities) {
        Path copies = PrivateFiles.createDirectories(root.resolve("copies"));
        return new CredentialDelivery(
                state,
                vault,
                new Placement(new ConversationId("D1"), "d1", "D1", home, copies),
                new GuestLayout(
                        root.toString(),
                        "~/data",
                        Optional.of(copies.toString()).filter(mount -> way == Way.MOUNTED),
                        way == Way.PROJECTED_TO_OWN_HOME),
                capabilities);
    }

    private GuestCommands.Reply guest(Command command, OutputStream stdout) {
        guestCommands.incrementAndGet();
        try (InputStream stdin = command.stdin().orElseGet(InputStream::nullInputStream)) {
            Program ran = Program.run(
                    List.of("sh", "-c", command.script()), Map.of("HOME", home.toString()), stdin.readAllBytes());
            stdout.write(ran.stdout().getBytes(UTF_8));
            return new GuestCommands.Reply(new Outcome.Exited(ran.exitCode()), Text.line(ran.stderr()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Map<String, String> prepare(CredentialDelivery delivery) {
        return delivery.prepare(vault.snapshot(), settings.current().projectFiles(), this::guest, notices::add);
    }

    /** A user's command. */
    private String run(CredentialDelivery delivery, String script) {
        var environment = new HashMap<>(Map.of("HOME", home.toString(), "GIT_CONFIG_NOSYSTEM", "1", "GH_TOKEN", ""));
        environment.putAll(prepare(delivery));
        return Program.run(List.of("sh", "-c", "cd; " + script), environment).orThrow();
    }

    private void put(String name, String content, String target) {
        vault.putFile(name, content.getBytes(UTF_8), target);
    }

    private void assertNoCopyOf(String content) {
        var command = new ArrayList<>(List.of("grep", "-rls", content, home.toString(), root + "/copies"));
        memoryStores().forEach(store -> command.add(store.toString()));
        assertThat(Program.run(command, Map.of()).stdout()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aFileIsThereThenNewThenMovedThenGone(Way way) {
        CredentialDelivery delivery = delivery(way);
        put("-k", "secret-1", "~/a b/it's $x");
        assertThat(run(delivery, "cat 'a b'/*; touch 'a b/.writable'")).isEqualTo("secret-1");
        put("-k", "secret-2", "~/a b/it's $x");
        assertThat(run(delivery, "cat 'a b'/*")).isEqualTo("secret-2");
        put("-k", "secret-2", root + "/absolute/key");
        assertThat(run(delivery, "ls 'a b'; cat " + root + "/absolute/key")).isEqualTo("secret-2");
        vault.removeFile("-k");
        assertThat(run(delivery, "ls " + root + "/absolute")).isEmpty();
        assertNoCopyOf("secret-");
        assertThat(notices).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void withNothingChangedNothingRunsAndAfterAResetNothingIsSentAgain(Way way) {
        put("key", "secret", "~/key");
        CredentialDelivery delivery = delivery(way);
        IntStream.range(0, 8).parallel().forEach(i -> prepare(delivery));
        assertThat(guestCommands.getAndSet(0)).isEqualTo(way == Way.MOUNTED ? 1 : 2);
        vault.putEnv("A", "1");
        assertThat(run(delivery, "echo $A; rm key")).isEqualTo("1");
        assertThat(guestCommands).hasValue(0);
        delivery.reset();
        assertThat(run(delivery, "cat key")).isEqualTo("secret");
        assertThat(guestCommands).hasValue(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"MOUNTED", "STREAMED", "PROJECTED"})
    void whatOneProcessDeliveredAnotherTakesBackAndThenAFreshOneRunsNothing(Way way) {
        CredentialDelivery server = delivery(way);
        prepare(server);
        assertThat(guestCommands).hasValue(0);
        put("key", "secret-1", "~/key");
        assertThat(run(delivery(way), "cat key")).isEqualTo("secret-1");
        vault.removeFile("key");
        assertThat(run(server, "ls")).isEmpty();
        assertNoCopyOf("secret-1");
        guestCommands.set(0);
        prepare(delivery(way));
        assertThat(guestCommands).hasValue(0);
    }

    @ParameterizedTest
    @EnumSource
    void aUsersOwnFileIsNeverReplacedOrRemovedAndThatIsSaidOnce(Way way) {
        CredentialDelivery delivery = delivery(way);
        run(delivery, "echo mine > file; ln -s nowhere link");
        put("a", "secret", "~/file");
        put("b", "secret", "~/link");
        assertThat(run(delivery, "cat file; readlink link")).isEqualTo("mine\nnowhere");
        run(delivery(way), "rm link");
        assertThat(notices).hasSize(2).allMatch(notice -> notice.contains("mikan did not put there"));
        put("b", "secret", "~/link");
        vault.removeFile("a");
        assertThat(run(delivery, "cat file link")).isEqualTo("mine\nsecret");
    }

    @Test
    void aTargetThatCannotBeMadeIsANoticeThatSaysWhereTheFileIs() {
        CredentialDelivery delivery = delivery(Way.MOUNTED);
        put("key", "secret", "/dev/null/key");
        prepare(delivery);
        assertThat(notices).singleElement().asString().contains("cannot write there");
        assertThat(Path.of(notices.getFirst().replaceFirst(".* it is at (.*)\\.", "$1")))
                .hasContent("secret");
    }

    @Test
    void aDeliveryThatWasCutOffIsTakenBackLater() {
        put("key", "secret-1", "~/key");
        GuestCommands dying = (command, stdout) -> {
            GuestCommands.Reply reply = guest(command, stdout);
            return command.stdin().isEmpty() ? reply : new GuestCommands.Reply(new Outcome.Lost("it went away"), "");
        };
        assertThatThrownBy(() -> delivery(Way.PROJECTED)
                        .prepare(vault.snapshot(), settings.current().projectFiles(), dying, notices::add))
                .hasMessageContaining("it went away");
        vault.removeFile("key");
        assertThat(run(delivery(Way.PROJECTED), "ls")).isEmpty();
        assertNoCopyOf("secret-1");
    }

    @Test
    void streamedCopiesStayOffTheHomeAndReturnAfterARestart() {
        CredentialDelivery delivery = delivery(Way.STREAMED);
        put("key", "secret-1", "~/key");
        prepare(delivery);
        deleteStreamedCopies();
        assertNoCopyOf("secret-1");
        delivery.reset();
        assertThat(run(delivery, "cat key")).isEqualTo("secret-1");
    }

    @Test
    void aHomeKeepsWorkingWhenTheModeChanges() {
        put("key", "secret", "~/key");
        prepare(delivery(Way.STREAMED));
        deleteStreamedCopies();
        assertThat(run(delivery(Way.MOUNTED), "cat key")).isEqualTo("secret");
    }

    @Test
    void aCopyThatOneModeMountedIsTakenBackByAnother() {
        put("key", "secret-1", "~/key");
        prepare(delivery(Way.MOUNTED));
        vault.removeFile("key");
        prepare(delivery(Way.MOUNTED, Set.of(VAULT_ENV, VAULT_FILES, STREAMING, Capability.LIMITS)));
        assertNoCopyOf("secret-1");
    }

    @Test
    void anEditInPlaceIsSeenEvenWithTheSameSizeAndTime() throws IOException {
        CredentialDelivery delivery = delivery(Way.MOUNTED);
        put("key", "one", "~/key");
        Path stored = state.root().resolve("vaults/d1/key");
        FileTime time = FileTime.from(Instant.now().plusSeconds(1));
        Files.setLastModifiedTime(stored, time);
        prepare(delivery);
        Files.setLastModifiedTime(Files.writeString(stored, "two"), time);
        assertThat(run(delivery, "cat key")).isEqualTo("two");
    }

    @ParameterizedTest
    @EnumSource(names = {"PROJECTED", "PROJECTED_TO_OWN_HOME"})
    void turningProjectionOffTakesTheFilesBackAndSaysSoOnce(Way way) {
        CredentialDelivery delivery = delivery(way);
        put("key", "secret-1", "~/key");
        assertThat(run(delivery, "pwd")).isEqualTo(home + (way == Way.PROJECTED ? "" : "/data/home"));
        projectFiles(false);
        assertThat(run(delivery, "pwd")).isEqualTo(home.toString());
        prepare(delivery(way));
        assertNoCopyOf("secret-1");
        assertThat(notices).singleElement().asString().contains("sandbox.projectFiles");
    }

    @Test
    void aModeWithNoVaultGetsNothingAndSaysSoOnce() {
        vault.putEnv("GH_TOKEN", "secret");
        put("key", "secret", "~/key");
        assertThat(prepare(delivery(Way.PROJECTED, Set.of(STREAMING)))).isEmpty();
        assertThat(prepare(delivery(Way.PROJECTED, Set.of(STREAMING)))).isEmpty();
        assertThat(guestCommands).hasValue(0);
        assertThat(notices).singleElement().asString().contains("stored, but not delivered");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "~/.config/gcloud/application_default_credentials.json",
                "/root/.config/gcloud/application_default_credentials.json"
            })
    void googlesVariablePointsAtTheDeliveredFile(String stored) {
        vault.putFile("gcloud-adc.json", "{}".getBytes(UTF_8));
        if (!stored.isEmpty()) {
            vault.putEnv("GOOGLE_APPLICATION_CREDENTIALS", stored);
        }
        String path = prepare(delivery(Way.PROJECTED_TO_OWN_HOME)).get("GOOGLE_APPLICATION_CREDENTIALS");
        assertThat(Path.of(path))
                .isEqualTo(home.resolve("data/home/.config/gcloud/application_default_credentials.json"))
                .hasContent("{}");
        vault.putEnv("GOOGLE_APPLICATION_CREDENTIALS", "/own.json");
        assertThat(prepare(delivery(Way.MOUNTED))).containsEntry("GOOGLE_APPLICATION_CREDENTIALS", "/own.json");
    }

    @ParameterizedTest
    @ValueSource(strings = {"GH_TOKEN", "GITHUB_TOKEN"})
    void gitGivesTheTokenToGitHubAloneAndSavesItNowhere(String name) {
        CredentialDelivery delivery = delivery(Way.MOUNTED);
        vault.putEnv(name, "secret-1 %s $x");
        run(delivery, "git config --global credential.helper store");
        String fill = "printf 'url=%s\\n' URL | GIT_TERMINAL_PROMPT=0 GIT_ASKPASS= SSH_ASKPASS= git credential fill";
        assertThat(run(delivery, fill.replace("URL", "https://github.com/a/b.git"))
                        .lines())
                .contains("username=x-access-token", "password=secret-1 %s $x");
        for (String other : List.of("https://github.com.example.test/a", "http://github.com/a")) {
            assertThat(run(delivery, fill.replace("URL", other) + " || echo none"))
                    .isEqualTo("none");
        }
        run(delivery, fill.replace("URL", "https://github.com/a/b.git") + " | git credential approve");
        assertNoCopyOf("secret-1");
    }

    /** ssh refuses a key that others could read. */
    @ParameterizedTest
    @EnumSource(names = {"MOUNTED", "PROJECTED"})
    void sshLogsInWithADeliveredKey(Way way) throws IOException {
        var server = PipedSshd.in(root);
        vault.putFile(".ssh/id_ed25519", Files.readAllBytes(server.privateKey()));
        vault.putFile(".ssh/config", ("Host server\nProxyCommand " + server.command() + "\n").getBytes(UTF_8));
        String login = "ssh -F .ssh/config -i .ssh/id_ed25519 -o IdentitiesOnly=yes -o BatchMode=yes"
                + " -o UserKnownHostsFile=.ssh/known_hosts -o StrictHostKeyChecking=accept-new server echo welcome";
        assertThat(run(delivery(way), login)).endsWith("welcome");
        assertThat(home.resolve(".ssh/known_hosts")).content().contains("ssh-ed25519");
    }
}
