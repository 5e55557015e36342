package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
class PurgeTest extends ApiFixture {
    private Path token(String conversation) throws Exception {
        byte[] hash = MessageDigest.getInstance("SHA-256").digest(conversation.getBytes(UTF_8));
        Path directory =
                state.resolve("tokens").resolve(HexFormat.of().formatHex(hash).substring(0, 32));
        return Files.writeString(Files.createDirectories(directory).resolve("0123456789ab"), "hash");
    }

    private List<String> filesWith(String text) {
        return Program.run(List.of("grep", "-rl", text, top.toString()), Map.of())
                .stdout()
                .lines()
                .toList();
    }

    @Test
    void theTokensAndTheVaultGoBeforeAnythingThatAGuestCouldMakeHardToDelete() throws Exception {
        Path token = token("a");
        var seen = new ArrayList<List<Boolean>>();
        Sandbox sandbox = open(builder(LOCAL).onEvent(event -> {
                    if (event instanceof Event.VaultChanged change
                            && change.action().equals("delete")) {
                        seen.add(List.of(
                                Files.exists(token),
                                Files.exists(workspace.resolve("a")),
                                Files.exists(state.resolve("homes/a"))));
                    }
                }))
                .conversation("a");
        sandbox.vault().putFile("key", "tangerine".getBytes(UTF_8));
        assertThat(output(sandbox, "cat ~/key")).isEqualTo("tangerine");

        sandbox.purge();
        assertThat(seen).containsExactly(List.of(false, true, true));
        assertThat(filesWith("tangerine")).isEmpty();
        assertThat(state.resolve("deliveries")).isEmptyDirectory();
    }

    @Test
    void aLoginLinkEndsWithAPurgeFromAnyProcess() {
        var linked = new ArrayList<Vault>();
        Sandbox sandbox = open(builder(LOCAL).loginLinks(vault -> {
                    linked.add(vault);
                    return URI.create("https://example.com/");
                }))
                .conversation("a");
        sandbox.chat(new ChatMessage("/login", true, false));
        linked.getFirst().putEnv("A", "1");

        open(LOCAL).conversation("a").purge();
        sandbox.chat(new ChatMessage("/login", true, false));
        assertRefused(Kind.NOT_FOUND, () -> linked.getFirst().putEnv("B", "2"), "purged");
        assertRefused(Kind.NOT_FOUND, linked.getFirst()::envNames, "purged");
        assertThat(linked.getFirst().name()).isEqualTo("a");
        linked.getLast().putEnv("C", "3");
        assertThat(sandbox.vault().envNames()).containsExactly("C");
    }

    @ParameterizedTest
    @ValueSource(strings = {"cp -a state copy; rm copy/instance", "cp -r state copy", "mv state copy"})
    void aCopiedOrMovedStateDirectoryRecallsNoWorkspace(String how) {
        try (Sandboxes original = builder(LOCAL).open()) {
            output(original.conversation("a"), "echo mine > file");
        }
        shell("cd " + top + "; " + how);

        Sandboxes copy = open(bare().stateDirectory(top.resolve("copy")).recallLastUse());
        assertThat(copy.mode()).isEqualTo(LOCAL);
        assertRefused(Kind.INVALID, copy.conversation("a")::purge, "No workspace");
        assertThat(workspace.resolve("a/file")).hasContent("mine");
    }

    @ParameterizedTest
    @CsvSource({
        "'sleep 3; cp -a state copy',copy,false",
        "'cp -r state copy; rm copy/instance',copy,false",
        "'cp -r state copy',copy,false",
        "true,state,true"
    })
    void aRecordWithoutItsLocationIsRecalledOnlyWhereItWasWritten(String how, String from, boolean recalled)
            throws IOException {
        try (Sandboxes original = builder(LOCAL).open()) {
            output(original.conversation("a"), "echo mine > file");
        }
        // As the first release left it.
        Files.deleteIfExists(state.resolve("last-use-location"));
        shell("cd " + top + "; " + how);

        Sandbox sandbox =
                open(bare().stateDirectory(top.resolve(from)).recallLastUse()).conversation("a");
        assertThat(catchThrowable(sandbox::purge) == null).isEqualTo(recalled);
        assertThat(Files.exists(workspace.resolve("a/file"))).isEqualTo(!recalled);
    }

    @Test
    void inLocalAnotherMikanSeesTheSandboxAndEndsItsJob() {
        Sandbox served = open(LOCAL).conversation("a");
        Sandboxes other = open(LOCAL);
        for (Consumer<Sandbox> end : List.<Consumer<Sandbox>>of(Sandbox::stop, Sandbox::remove, Sandbox::purge)) {
            String seconds = uniqueSeconds();
            served.jobs().start(Command.of("sleep " + seconds));
            eventually(() -> !processesWith(seconds).isEmpty());
            assertThat(other.list()).extracting(SandboxStatus::state).containsExactly(SandboxStatus.State.RUNNING);
            assertThat(other.conversation("a").status().state()).isEqualTo(SandboxStatus.State.RUNNING);

            end.accept(other.conversation("a"));
            assertThat(processesWith(seconds)).isEmpty();
            assertThat(other.conversation("a").status().state()).isNotEqualTo(SandboxStatus.State.RUNNING);
            assertThat(output(served, "echo again")).isEqualTo("again");
        }
    }

    @Test
    void inHostItErasesWhatIsTheConversationsOwnAndKeepsTheWorkspace() throws Exception {
        Sandboxes sandboxes = open(HOST);
        Sandbox sandbox = sandboxes.conversation("a");
        sandbox.vault().putEnv("TOKEN", "tangerine");
        sandboxes.conversation("b").vault().putEnv("TOKEN", "other");
        output(sandbox, "mkdir a; echo shared > a/file");
        String seconds = uniqueSeconds();
        sandbox.jobs().start(Command.of("echo tangerine; sleep " + seconds));
        eventually(() -> !processesWith(seconds).isEmpty());
        Path token = token("a");

        sandbox.purge();
        assertThat(processesWith(seconds)).isEmpty();
        assertThat(filesWith("tangerine")).isEmpty();
        assertThat(token).doesNotExist();
        assertThat(workspace.resolve("a/file")).hasContent("shared");
        assertThat(sandboxes.list()).extracting(SandboxStatus::key).containsExactly("b");
        assertThat(sandboxes.conversation("b").vault().envNames()).containsExactly("TOKEN");
    }

    @Test
    void inASharedContainerItKeepsTheCommonVaultAndTheOthersJobs() throws IOException {
        settings("'projectFiles': true");

        open(HOST).conversation("a").vault().putEnv("OWN", "tangerine");
        Sandboxes sandboxes = open(startContainer());
        Sandbox sandbox = sandboxes.conversation("a");
        Sandbox other = sandboxes.conversation("b");
        sandbox.vault().putFile("key", "common".getBytes(UTF_8));
        sandbox.jobs().start(Command.of("sleep 301"));
        other.jobs().start(Command.of("sleep 302"));

        sandbox.purge();
        assertThat(filesWith("tangerine")).isEmpty();
        assertThat(docker().cli("exec", id, "sh", "-c", "cat ~/key; ls /tmp; ps"))
                .contains("common", "mikan-b", "sleep 302")
                .doesNotContain("mikan-a", "sleep 301");
    }

    @Test
    void aSecondPurgeInTheRightModeStillEndsTheJobsThere() {

        Sandbox sandbox = open(startContainer()).conversation("a");
        sandbox.jobs().start(Command.of("sleep 301"));
        open(HOST).conversation("a").purge();
        sandbox.purge();
        assertThat(docker().cli("exec", id, "ps")).contains("sleep 600").doesNotContain("sleep 301");
    }

    @Test
    void inLocalASandboxOfTheFirstReleaseIsWarnedOf() throws IOException {
        output(open(LOCAL).conversation("a"), "true");
        try (Stream<Path> runs = Files.list(state.resolve("local"))) {
            Files.delete(runs.findFirst().orElseThrow().resolve("owner"));
        }
        open(LOCAL).conversation("a").purge();
        assertThat(warnings()).singleElement().asString().contains("older release", "still runs");
    }

    @Test
    void inEveryModeItIsRefusedWhileACommandRuns() {
        Sandbox sandbox = open(HOST).conversation("a");
        sandbox.vault().putEnv("A", "1");
        var began = new CompletableFuture<Boolean>();
        sandbox.start(Command.of("echo up; sleep 300"), (stream, bytes) -> began.complete(true));
        began.join();
        assertRefused(Kind.CONFLICT, open(HOST).conversation("a")::purge, "while a command runs");
        assertThat(sandbox.vault().envNames()).containsExactly("A");
    }

    @Test
    void aPurgeInAnUnmanagedModeWarnsOfWhatAManagedOneLeft() {
        Sandbox managed = open(LOCAL).conversation("a");
        managed.vault().putFile("key", "tangerine".getBytes(UTF_8));
        output(managed, "touch ~/file");
        open(HOST).conversation("a").purge();
        assertThat(filesWith("tangerine")).isEmpty();
        output(managed, "test -e ~/file");
        assertThat(warnings()).singleElement().asString().contains("also had a sandbox", "--sandbox");
    }

    @ParameterizedTest
    @ValueSource(strings = {"purged", "idle", "idle with no sweep"})
    void aConversationLeavesMemory(String how) {
        Sandboxes sandboxes = open(LOCAL);
        Sandbox sandbox = sandboxes.conversation("a");
        sandbox.vault().putEnv("A", "x".repeat(100_000));
        output(sandbox, "true");
        // After a command this is the vault that holds the parsed values.
        var vault = new WeakReference<>(sandbox.vault());
        assertThat(sandbox.vault()).isSameAs(vault.get());

        idle();
        switch (how) {
            case "purged" -> sandbox.purge();
            case "idle" -> sandboxes.prune();
            default -> output(sandboxes.conversation("b"), "true");
        }
        eventually(() -> {
            System.gc();
            return vault.refersTo(null);
        });
        assertThat(output(sandbox, "echo back")).isEqualTo("back");
    }
}
