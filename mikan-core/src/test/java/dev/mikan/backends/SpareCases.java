package dev.mikan.backends;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What {@code sandbox.spares} must do in every mode that has it. */
public abstract class SpareCases {
    /** What a command can tell about its surroundings, with the conversation's name left out. */
    private static final String LOOK =
            "{ pwd -P; ls -A /workspace ~ .; id; uname -n; [ -w /workspace ] && echo writable;"
                    + " stat -c '%a %u' . ~; env | grep -v COMMAND_ID | sort; } | sed \"s/${PWD##*/}/NAME/g\"";

    protected final List<Event> events = new CopyOnWriteArrayList<>();
    protected final String id = "t" + Hex.random(4);
    private final List<Sandboxes> opened = new CopyOnWriteArrayList<>();

    protected abstract Sandboxes.Builder builder();

    protected abstract Path state();

    protected abstract Path workspace();

    /** Asserts that the back end holds nothing for any spare or conversation. */
    protected abstract void assertNoMachine();

    /** Runs after the mikans of a test were closed. */
    protected void cleanUp() {}

    @AfterEach
    void closeAll() {
        opened.forEach(Sandboxes::close);
        cleanUp();
    }

    protected void settings(String sandbox) {
        PrivateFiles.write(
                state().resolve("settings.json"),
                ("{'sandbox': {" + sandbox + "}}").replace('\'', '"').getBytes(UTF_8));
    }

    protected Sandboxes open(boolean server) {
        opened.add(builder().sweep(server).onEvent(events::add).open());
        return opened.getLast();
    }

    protected Sandboxes serveWithSpare(String more) {
        settings("'spares': 1" + more);
        Sandboxes server = open(true);
        awaitSpares(server, 1);
        return server;
    }

    protected void awaitSpares(Sandboxes server, int count) {
        eventually(() -> server.spares() == count || !warnings().isEmpty());
        assertThat(warnings()).isEmpty();
    }

    protected static void eventually(Callable<Boolean> condition) {
        Awaitility.await().atMost(Duration.ofMinutes(2)).pollInSameThread().until(condition);
    }

    protected List<String> warnings() {
        return events.stream()
                .filter(Event.Warning.class::isInstance)
                .map(Event::toString)
                .toList();
    }

    protected List<String> spareKeys() {
        return PrivateFiles.entries(state().resolve("spares")).stream()
                .map(path -> path.getFileName().toString())
                .toList();
    }

    protected boolean gotSpare(Sandbox sandbox) {
        return events.stream()
                .anyMatch(event -> event instanceof Event.Lifecycle change
                        && change.conversation().equals(sandbox.id())
                        && change.reason().contains("spare"));
    }

    protected static String output(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        assertThat(result.stderr()).isEmpty();
        assertThat(result.notices()).isEmpty();
        assertThat(result.succeeded()).isTrue();
        return result.stdout().strip();
    }

    protected void assertNothingIsLeft() {
        assertNoMachine();
        assertThat(spareKeys()).isEmpty();
        assertThat(PrivateFiles.entries(state().resolve("image/spares"))).isEmpty();
        assertThat(PrivateFiles.entries(workspace()))
                .noneMatch(path -> path.getFileName().toString().contains("spare"));
    }

    @Test
    void aClaimedSpareIsLikeAnyOtherSandboxThroughAStopASnapshotAndAPurge() throws IOException {
        Sandboxes server = serveWithSpare("");
        assertThat(server.list()).isEmpty();
        Sandbox sandbox = server.conversation(id);
        sandbox.vault().putEnv("TOKEN", "secret");
        sandbox.vault().putFile("key", "file".getBytes(UTF_8));
        String look = output(sandbox, LOOK);
        assertThat(gotSpare(sandbox)).isTrue();
        settings("");
        assertThat(output(
                        sandbox,
                        "echo one > file; echo two > ~/file; echo three > ../events/e; echo $TOKEN $(cat ~/key)"))
                .isEqualTo("secret file");
        assertThat(workspace().resolve(id + "/file")).hasContent("one");
        assertThat(state().resolve("homes/" + id + "/file")).hasContent("two");
        assertThat(workspace().resolve("events/e")).hasContent("three");
        assertThat(server.list()).extracting(SandboxStatus::state).containsExactly(SandboxStatus.State.RUNNING);

        Sandbox cold = server.conversation(id + "c");
        cold.vault().putEnv("TOKEN", "secret");
        cold.vault().putFile("key", "file".getBytes(UTF_8));
        Files.createDirectory(workspace().resolve(id + "c"));
        assertThat(look).isEqualTo(output(cold, LOOK));
        assertThat(gotSpare(cold)).isFalse();
        cold.purge();

        output(sandbox, "touch /tmp/same");
        server.prune();
        output(sandbox, "test -e /tmp/same");
        sandbox.stop();
        assertThat(output(sandbox, "cat file ~/file ~/key; ls -A ..").lines())
                .containsExactlyInAnyOrder("one", "two", "fileMEMORY.md", "events", "skills", id);
        sandbox.snapshots().create("saved");
        output(sandbox, "rm file ~/file");
        sandbox.snapshots().restore("saved");
        assertThat(sandbox.run("cat file ~/file").stdout()).isEqualTo("one\ntwo\n");

        sandbox.purge();
        server.close();
        assertNothingIsLeft();
        assertThat(workspace().resolve(id)).doesNotExist();
    }

    @Test
    void sparesGoWhenTheSettingsChangeAndTakeOnlyFreePlaces() {
        Sandboxes server = serveWithSpare(", 'maxRunning': 2");
        List<String> before = spareKeys();
        settings("'spares': 1, 'maxRunning': 2, 'network': 'none', 'image': {'workspaceMount': 'full'}");
        eventually(() -> server.spares() == 1 && spareKeys().stream().noneMatch(before::contains));
        Sandbox first = server.conversation(id);
        assertThat(output(first, "pwd; touch ../beside")).isEqualTo("/workspace/" + id);
        assertThat(gotSpare(first)).isTrue();
        assertThat(workspace().resolve("beside")).exists();

        awaitSpares(server, 1);
        Sandbox other = server.conversation(id + "b");
        other.setMount(WorkspaceMount.PRIVATE);
        assertThat(output(other, "ls ..")).doesNotContain("beside");
        assertThat(gotSpare(other)).isFalse();
        eventually(() -> spareKeys().isEmpty());
        assertThat(server.list()).extracting(SandboxStatus::state).containsOnly(SandboxStatus.State.RUNNING);
    }

    @Test
    void aSpareThatWasWrittenToIsGivenToNobody() throws IOException {
        Sandboxes server = serveWithSpare(", 'network': 'none'");
        Files.writeString(
                workspace().resolve(".mikan-" + spareKeys().getFirst()).resolve("planted"), "");
        assertThat(output(server.conversation(id), "ls -A")).isEmpty();
    }

    @Test
    void temporaryConversationsGetSparesOfTheirOwnOnceOneHasCome() {
        Sandboxes server = serveWithSpare(", 'network': 'none'");
        Sandbox first = server.createTemporary(ConversationId.temporary());
        first.warm();
        assertThat(gotSpare(first)).isFalse();
        awaitSpares(server, 2);
        Sandbox second = server.createTemporary(ConversationId.temporary());
        assertThat(output(second, "echo same > ~/file; cat /home/user/file; ls -A ..")
                        .lines())
                .containsExactly("same", second.id().value());
        assertThat(gotSpare(second)).isTrue();
        first.purge();
        second.purge();
        server.close();
        assertNothingIsLeft();
    }
}
