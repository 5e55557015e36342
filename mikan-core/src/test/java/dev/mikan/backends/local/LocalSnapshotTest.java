package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import dev.mikan.WorkspaceMount;
import dev.mikan.contract.StoppedAtSteps;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What snapshots do alike in every mode, tested where sandboxes are cheap. */
@Execution(ExecutionMode.CONCURRENT)
class LocalSnapshotTest extends LocalFixture {
    private final String id = "t" + Hex.random(4);
    private Sandboxes sandboxes;
    private Sandbox sandbox;
    private Snapshots snapshots;

    @BeforeEach
    void openSandbox() {
        sandboxes = open();
        sandbox = sandboxes.conversation(id);
        snapshots = sandbox.snapshots();
    }

    /** JUnit cannot delete the deepest of these trees. */
    @AfterEach
    void deleteFiles() {
        sandboxes.close();
        PrivateFiles.delete(workspace);
    }

    private static void assertRefused(Kind kind, Runnable action, String... words) {
        assertThatThrownBy(action::run)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContainingAll(words);
    }

    private List<Path> stored(String suffix) {
        return PrivateFiles.entries(state.resolve("snapshots").resolve(id)).stream()
                .filter(file -> file.toString().endsWith(suffix))
                .toList();
    }

    private long storedBytes() {
        return stored("").stream().mapToLong(file -> file.toFile().length()).sum();
    }

    private AutoCloseable atStep(String step, Runnable action) {
        return StoppedAtSteps.onStep(line -> {
            if (line.equals(id + ": " + step)) {
                action.run();
            }
        });
    }

    @Test
    void aHostileTreeComesBackAsItWasAndNoLinkIsFollowed() throws IOException {
        Path outside = write(directory.resolve("outside/file"), "the host's");
        output(sandbox, """
                perl -e 'for (1..3000) { mkdir "deeper"; chdir "deeper" } open F, ">bottom"; print F "deep"'
                mkdir -p closed/inner; echo hidden > closed/inner/file; chmod 000 closed/inner/file closed/inner closed
                echo odd > "$(printf 'not\\377utf8\\nline')"; echo long > $(printf %0255d 0); echo s > set; chmod 6755 set
                ln -s OUTSIDE out; ln -s loop loop; truncate -s 1T hole; echo end >> hole
                mkdir many; echo same > many/0; for n in $(seq 50); do ln many/0 many/$n; done
                """.replace("OUTSIDE", outside.getParent().toString()));
        String describe = "find . -path ./deeper -prune -o -printf '%p %y %m %n %T@ %l\\n' 2>/dev/null | sort | od -c";
        String before = output(sandbox, describe);
        assertThat(snapshots.create("one").consistent()).isTrue();
        assertThat(output(sandbox, describe)).isEqualTo(before);
        assertThat(storedBytes()).isLessThan(1 << 20);

        output(sandbox, "chmod -R u+rwx closed; rm -rf ./*; ln -s " + outside.getParent() + " closed; chmod 000 .");
        snapshots.restore("one");

        assertThat(output(sandbox, describe)).isEqualTo(before);
        assertThat(output(sandbox, """
                perl -e 'chdir "deeper" for 1..3000; open F, "bottom"; print <F>'; tail -c 4 hole
                for f in closed closed/inner closed/inner/file; do stat -c %a $f; chmod 700 $f; done; cat closed/inner/file
                """)).isEqualTo("deepend\n0\n0\n0\nhidden");
        assertThat(PrivateFiles.entries(outside.getParent())).containsExactly(outside);
        assertThat(Program.run(List.of("grep", "-rl", "the host's", state.toString()), Map.of())
                        .stdout())
                .isEmpty();
    }

    @Test
    void onlyWhatChangedIsStoredAndDeletingGivesTheRoomBack() {
        output(sandbox, "head -c 4000000 /dev/urandom > big; cp big copy; echo one > small");
        assertThat(snapshots.create("one").bytes()).isEqualTo(8_000_004);
        long first = storedBytes();
        assertThat(first).isBetween(4_000_000L, 4_100_000L);

        output(sandbox, "printf erased-later | dd of=big bs=1 seek=2000000 conv=notrunc 2>/dev/null");
        String changed = output(sandbox, "cksum big");
        snapshots.create("two");
        assertThat(storedBytes() - first).isBetween(1L, 200_000L);
        snapshots.restore("one");
        assertThat(output(sandbox, "cmp big copy && echo same")).isEqualTo("same");
        snapshots.delete("one");
        snapshots.restore("two");
        assertThat(output(sandbox, "cksum big")).isEqualTo(changed);

        snapshots.delete("two");
        assertThat(Program.run(
                                List.of(
                                        "grep",
                                        "-rl",
                                        "erased-later",
                                        state.resolve("snapshots").toString()),
                                Map.of())
                        .stdout())
                .isEmpty();
        snapshots.delete("before-restore");
        assertThat(state.resolve("snapshots").resolve(id)).doesNotExist();
    }

    @Test
    void noLaterWriteChangesASnapshotEvenOneThatKeepsTheSizeAndTheTime() {
        String write = "printf %s 1<> file; touch -d @1000 file";
        output(sandbox, write.formatted("aaa"));
        snapshots.create("a");
        output(sandbox, write.formatted("bbb"));
        snapshots.create("b");
        for (String name : List.of("a", "a", "b", "a")) {
            snapshots.restore(name);
            assertThat(output(sandbox, "cat file")).isEqualTo(name.repeat(3));
            output(sandbox, write.formatted("zzz"));
        }
        snapshots.restore("before-restore");
        assertThat(output(sandbox, "cat file")).isEqualTo("zzz");
        snapshots.restore("before-restore");
        assertThat(output(sandbox, "cat file")).isEqualTo("zzz");
    }

    @Test
    void aTreeThatSettlesIsConsistentAndOneThatKeepsChangingSaysSo() throws Exception {
        output(sandbox, "echo 0 > counter; echo 0 > ~/counter");
        sandbox.jobs().start(Command.of("exec 3> open-log; echo y > ready; sleep 300"));
        eventually(() -> sandbox.run("test -s ready").succeeded());
        Runnable count = () -> output(sandbox, "n=$(($(cat counter) + 1)); echo $n > counter; echo $n > ~/counter");
        var first = new AtomicBoolean(true);
        try (AutoCloseable once = atStep("Saving the home", () -> {
            if (first.getAndSet(false)) {
                count.run();
            }
        })) {
            assertThat(snapshots.create("settled").consistent()).isTrue();
        }
        try (AutoCloseable always = atStep("Saving the home", count)) {
            assertThat(snapshots.create("moving").consistent()).isFalse();
        }
        assertThat(snapshots.restore("settled")).isEmpty();
        assertThat(output(sandbox, "cat counter ~/counter")).isEqualTo("1\n1");
        assertThat(snapshots.restore("moving")).singleElement().asString().contains("several moments");
    }

    @Test
    void filesThatComeAndGoMeanwhileDoNotFailASnapshot() {
        sandbox.jobs().start(Command.of("""
                echo y > ready
                while :; do mkdir -p a/b/c; seq 999 > a/b/c/f; mv a/b b; rm -r a; ln -s / a; rm -r a b; done
                """));
        eventually(() -> sandbox.run("test -s ready").succeeded());
        for (int round = 0; round < 8; round++) {
            assertThat(snapshots.create().bytes()).isLessThan(10_000);
        }
        snapshots.restore("snapshot-8");
        assertThat(output(sandbox, "cat ready")).isEqualTo("y");
    }

    @Test
    void slowWorkSaysWhatItIsDoing() throws Exception {
        output(sandbox, "true");
        var said = new CopyOnWriteArrayList<Event>();
        try (Sandboxes listening = builder().onEvent(said::add).open();
                AutoCloseable slow = atStep(
                        "Saving the home",
                        () -> eventually(() -> said.contains(new Event.Progress("Saving the home."))))) {
            listening.conversation(id).snapshots().create("one");
        }
        assertThat(said)
                .contains(
                        new Event.Progress("Saving the home."),
                        new Event.SnapshotChanged(sandbox.id(), "create", "one"));
    }

    @Test
    void badNamesAndTooManyAreRefusedAndNothingIsDropped() {
        settings("\"maxSnapshots\": 2");
        assertRefused(Kind.NOT_FOUND, () -> snapshots.restore("one"), "has none");
        for (String name : List.of("", "../x", "-x", "a b", "a\nb", "x".repeat(65), "before-restore")) {
            assertRefused(Kind.INVALID, () -> snapshots.create(name), "name");
        }
        assertThat(snapshots.create().name()).isEqualTo("snapshot-1");
        assertRefused(Kind.CONFLICT, () -> snapshots.create("snapshot-1"), "already");
        snapshots.restore("snapshot-1");
        assertThat(snapshots.create().name()).isEqualTo("snapshot-2");
        assertRefused(Kind.TOO_LARGE, snapshots::create, "sandbox.maxSnapshots allows 2", "mikan snapshot rm");
        assertThat(snapshots.list())
                .extracting(Snapshot::name)
                .containsExactly("snapshot-1", "before-restore", "snapshot-2");

        String job = sandbox.jobs().start(Command.of("sleep 300")).id();
        assertRefused(Kind.NOT_FOUND, () -> snapshots.restore("typo"), "Choose one of snapshot-1");
        assertThat(sandbox.jobs().get(job).state()).isEqualTo(Job.State.RUNNING);
    }

    @Test
    void aDamagedSnapshotIsRefusedByNameAndThePresentStays() throws IOException {
        output(sandbox, "echo old > file");
        snapshots.create("old");
        Path pack = stored(".pack").getFirst();
        try (var file = new RandomAccessFile(pack.toFile(), "rw")) {
            file.write('X');
        }
        output(sandbox, "echo new > file");
        assertRefused(Kind.STORAGE, () -> snapshots.restore("old"), pack + " is damaged", "as they were");
        assertThat(output(sandbox, "cat file")).isEqualTo("new");

        snapshots.create("new");
        for (Path lost : stored(".pack")) {
            Files.delete(lost);
        }
        snapshots.create("again");
        output(sandbox, "rm file");
        assertRefused(Kind.STORAGE, () -> snapshots.restore("new"), "is damaged");
        snapshots.restore("again");
        assertThat(output(sandbox, "cat file")).isEqualTo("new");
    }

    @Test
    void aCancelledRestoreChangesNothing() throws Exception {
        output(sandbox, "echo old > file");
        snapshots.create("old");
        output(sandbox, "echo new > file");
        Thread caller = Thread.currentThread();
        try (AutoCloseable cancel = atStep("Rebuilding the home", () -> {
            caller.interrupt();
            eventually(() -> !caller.isInterrupted() && caller.getState() == Thread.State.WAITING);
        })) {
            assertRefused(Kind.UNAVAILABLE, () -> snapshots.restore("old"), "cancelled");
        } finally {
            Thread.interrupted();
        }
        assertThat(output(sandbox, "cat file")).isEqualTo("new");
        assertThat(workspace.toFile().list()).noneMatch(name -> name.endsWith("." + id));
    }

    @Test
    void aSwapThatFailsIsFinishedByTheNextUseInItsOwnWorkspaceOnly() throws Exception {
        output(sandbox, "echo old | tee file ~/file");
        snapshots.create("old");
        output(sandbox, "echo new | tee file ~/file");
        try (AutoCloseable fault = atStep("Swapping the home", () -> {
            throw new MikanException(Kind.STORAGE, "The power went.");
        })) {
            assertRefused(Kind.STORAGE, () -> snapshots.restore("old"), "The power went");
        }
        // As if it had come between the two renames of the home.
        Files.move(state.resolve("homes").resolve(id), state.resolve("homes/.mikan-tmp-old-home." + id));
        try (Sandboxes elsewhere =
                builder().workspace(directory.resolve("other")).open()) {
            assertRefused(
                    Kind.CONFLICT,
                    elsewhere.conversation(id)::warm,
                    "interrupted in local with the workspace",
                    "Run any command");
        }
        assertThat(output(sandbox, "cat file ~/file")).isEqualTo("old\nold");
        snapshots.restore("before-restore");
        assertThat(output(sandbox, "cat file ~/file")).isEqualTo("new\nnew");
    }

    @Test
    void aForkGetsTheTemplateAndThePathAndReplacesNothing() throws IOException {
        settings("\"templates\": {\"data\": {\"env\": {\"KIND\": \"data\"}}}");
        sandbox.setTemplate("data");
        output(sandbox, "echo original > file; echo shared > ../skills/note");
        output(sandboxes.conversation("used"), "true");
        write(workspace.resolve("has-files/mine"), "kept");
        assertRefused(Kind.CONFLICT, () -> snapshots.fork("used"), "has been used");
        assertRefused(Kind.CONFLICT, () -> snapshots.fork("has-files"), "has files");
        assertRefused(Kind.CONFLICT, () -> snapshots.fork(id), "id of its own");
        assertThat(output(sandboxes.conversation("has-files"), "pwd; cat mine; echo $KIND"))
                .isEqualTo("/workspace/has-files\nkept");

        // Another process knew the id before it was purged and became a fork.
        Sandbox fork = open().conversation("used");
        output(fork, "true");
        sandboxes.conversation("used").purge();
        snapshots.fork("used");
        assertThat(output(fork, "echo fork >> file; pwd; echo $KIND")).isEqualTo("/workspace/" + id + "\ndata");
        fork.snapshots().fork("grandchild");
        assertThat(output(sandboxes.conversation("grandchild"), "pwd; cat file"))
                .isEqualTo("/workspace/" + id + "\noriginal\nfork");
        assertThat(output(sandbox, "cat file")).isEqualTo("original");
        assertThat(snapshots.list()).isEmpty();
        assertThat(state.resolve("snapshots")).isEmptyDirectory();

        fork.purge();
        assertThat(output(fork, "pwd; ls")).isEqualTo("/workspace/used");
    }

    @Test
    void aForkWithTheWholeWorkspaceNeverWritesToItsOriginal() {
        output(sandbox, "echo original > file");
        snapshots.create("one");
        snapshots.fork("copy");
        Sandbox fork = sandboxes.conversation("copy");
        fork.setMount(WorkspaceMount.FULL);
        output(fork, "echo first >> file");
        snapshots.restore("one");
        output(fork, "echo second >> file");
        assertThat(output(sandbox, "cat file")).isEqualTo("original");
        // Several times, so that the directory that is made anew gets the inode number of the one before.
        for (int round = 0; round < 4; round++) {
            sandbox.purge();
            assertThat(output(fork, "cat file")).isEqualTo("original\nfirst\nsecond");
            output(sandbox, "true");
        }
    }

    @Test
    void theSharedPathsAndOtherConversationsAreNeitherSavedNorRestored() {
        sandbox.setMount(WorkspaceMount.FULL);
        output(sandboxes.conversation("other"), "echo theirs > file; echo before > ../MEMORY.md");
        output(sandbox, "cat ../other/file");
        assertThat(snapshots.create("one").bytes()).isZero();
        output(sandbox, "echo after > ../MEMORY.md");
        snapshots.restore("one");
        assertThat(output(sandbox, "cat ../MEMORY.md ../other/file")).isEqualTo("after\ntheirs");
    }

    @Test
    void aChatSavesListsAndRestores() {
        output(sandbox, "echo old > file");
        assertThat(say("snapshots")).isEqualTo("There are no snapshots.");
        assertThat(say("snapshot Good")).isEqualTo("Saved the snapshot Good (4b).");
        output(sandbox, "rm file");
        assertThat(say("restore")).startsWith("Name one snapshot");
        assertThat(say("restore Good")).startsWith("Restored Good.").contains("before-restore");
        assertThat(say("snapshots")).matches("Good: \\S+Z, 4b\nbefore-restore: \\S+Z, 0b");
        assertThat(output(sandbox, "cat file")).isEqualTo("old");
    }

    private String say(String words) {
        return sandbox.chat(new ChatMessage("/pi-sandbox " + words, false, false))
                .orElseThrow();
    }
}
