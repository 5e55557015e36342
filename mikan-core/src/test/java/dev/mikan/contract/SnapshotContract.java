package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.Job;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import dev.mikan.testing.Program;
import java.io.BufferedReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;

/** Snapshots, restores and forks. */
public abstract class SnapshotContract extends PortContract {
    private static final String TREE = """
            mkdir -p src/empty 'odd name' ~/.config
            echo one > src/a; echo '#!/bin/sh' > run; chmod 751 run; seq 100000 > large; echo home > ~/.config/tool
            : > 'odd name/-x'; ln src/a also-a; ln -s src/a link; ln -s /etc/passwd outside; ln -s nowhere dangling
            dd if=large of=sparse bs=1024 count=1 seek=65536 2>/dev/null; mkfifo pipe
            touch -t 200102030405 src/a src/empty; chmod 444 large; chmod 500 src
            """;

    /** Prints all that a snapshot keeps of each file. */
    private static final String DESCRIBE = """
            for top in . ~; do
              (cd "$top" && find . -mindepth 1 -path ./.mikan -prune -o ! -name token -print | sort | while read -r f; do
                stat -c '%N %F %a %u %Y' "$f"
                [ -L "$f" ] || [ ! -f "$f" ] || { stat -c %h "$f"; md5sum < "$f"; }
              done)
            done
            """;

    private static final String READ_STATE = "echo $(cat state ~/state /tmp/state 2>/dev/null)";

    /** Whether mikan is killed at this step too. Where sandboxes are slow to start, a mode picks the steps that it adds to. */
    protected boolean isKilledAt(String step) {
        return true;
    }

    /** Whether a snapshot holds what was changed outside the directory and the home. */
    protected boolean savesTheSystem() {
        return false;
    }

    /** Asserts that no stored system of this conversation holds the text. */
    protected void assertSystemsLack(Sandbox sandbox, String text) throws Exception {}

    /** Asserts that the engine holds nothing of a conversation that was purged, or of work that has ended. */
    protected void assertNothingIsLeftOf(String key) throws Exception {}

    void aSnapshotIsRestoredAndForkedExactlyOrThatIsRefusedByName() throws Exception {
        Sandbox sandbox = sandboxes.conversation(unique());
        Snapshots snapshots = sandbox.snapshots();
        if (!can(Capability.SNAPSHOTS)) {
            assertRefused(Kind.UNSUPPORTED, "A snapshot needs image:", snapshots::create);
            assertRefused(Kind.UNSUPPORTED, "A restore needs image:", () -> snapshots.restore("one"));
            assertRefused(Kind.UNSUPPORTED, "A fork needs image:", () -> snapshots.fork(unique()));
            return;
        }
        String secret = unique();
        sandbox.vault().putEnv("TOKEN", secret);
        sandbox.vault().putFile("token", secret.getBytes(UTF_8));
        output(sandbox, TREE);
        Job job = sandbox.jobs().start(Command.of("sleep 300"));
        String saved = output(sandbox, DESCRIBE);
        assertThat(saved).contains("./sparse", "./.config/tool", "fifo");
        assertThat(snapshots.create("one").bytes()).isBetween(500_000L, 2_000_000L);

        output(sandbox, "echo two > src/a; chmod 700 src run; rm -rf large link ~/.config; echo new > added");
        String changed = output(sandbox, DESCRIBE);
        Execution running = sandbox.start(Command.of("echo y > /tmp/began; sleep 300"), (stream, bytes) -> {});
        awaitFile(sandbox, "/tmp/began");
        assertRefused(Kind.CONFLICT, "while a command runs", () -> snapshots.restore("one"));
        running.cancel();
        running.await();

        snapshots.restore("one");
        assertThat(output(sandbox, DESCRIBE)).isEqualTo(saved);
        assertThat(Integer.parseInt(output(sandbox, "stat -c %b sparse").strip()))
                .isLessThan(1000);
        assertThat(output(sandbox, "cat ~/token")).isEqualTo(secret);
        assertThat(sandbox.jobs().get(job.id()).state()).isEqualTo(Job.State.LOST);
        assertThat(snapshots.list()).extracting(Snapshot::name).containsExactly("one", "before-restore");
        assertThat(search(secret, state.resolve("snapshots"))).isEmpty();
        assertSystemsLack(sandbox, secret);

        Sandbox fork = sandboxes.conversation(unique());
        snapshots.fork(fork.id().value(), "before-restore");
        String path = sandbox.workingDirectory();
        sandbox.purge();
        assertThat(state.resolve("snapshots").resolve(sandbox.key())).doesNotExist();
        assertThat(output(fork, DESCRIBE)).isEqualTo(changed);
        assertThat(output(fork, "pwd; echo ${TOKEN-unset}; ls -A ~ | grep token; :"))
                .isEqualTo(path + "\nunset\n");
        assertThat(fork.snapshots().list()).isEmpty();
        fork.purge();
        assertNothingIsLeftOf(sandbox.key());
        assertNothingIsLeftOf(fork.key());
    }

    @Case
    @Timeout(1800)
    void aKillAtAnyStepLeavesTheOldStateOrTheNewOneWhole() throws Exception {
        if (!can(Capability.SNAPSHOTS)) {
            assertRefused(Kind.UNSUPPORTED, "A snapshot needs", sandbox().snapshots()::list);
            return;
        }
        // The steps are learnt from work that is not killed, so that a new step is tested without being named here.
        Sandbox model = withOldSnapshotAndNewState();
        List<String> snapshotSteps = stepsOf(model, "snapshot");
        List<String> forkSteps = stepsOf(model, "fork");
        List<String> restoreSteps = stepsOf(model, "restore");
        assertThat(restoreSteps).contains("Swapping the home");
        List<Sandbox> all = new CopyOnWriteArrayList<>();
        inParallel(restoreSteps.size(), unused -> all.add(withOldSnapshotAndNewState()));

        killAt("snapshot", snapshotSteps, all);
        inParallel(snapshotSteps.size(), at -> {
            List<String> names =
                    all.get(at).snapshots().list().stream().map(Snapshot::name).toList();
            assertThat(names).as(snapshotSteps.get(at)).isIn(List.of("old"), List.of("old", "new"));
        });

        killAt("fork", forkSteps, all);
        inParallel(forkSteps.size(), at -> {
            Sandbox fork = sandboxes.conversation(
                    StoppedAtSteps.forkOf(all.get(at).id().value()));
            boolean made = isCommitted(forkSteps.get(at));
            assertThat(output(fork, READ_STATE + "; pwd"))
                    .as(forkSteps.get(at))
                    .isEqualTo((made ? state("old") : "\n") + "/workspace/" + (made ? all.get(at) : fork).id() + "\n");
            assertNoLeftovers(fork);
            fork.purge();
        });

        killAt("restore", restoreSteps, all);
        inParallel(restoreSteps.size(), at -> {
            Sandbox sandbox = all.get(at);
            boolean restored = isCommitted(restoreSteps.get(at));
            assertThat(output(sandbox, READ_STATE)).as(restoreSteps.get(at)).isEqualTo(state(restored ? "old" : "new"));
            assertNoLeftovers(sandbox);
            assertThat(sandbox.snapshots().list().stream()
                            .anyMatch(one -> one.name().equals("before-restore")))
                    .isEqualTo(restored);
            if (restoreSteps.get(at).equals("Swapping the home")) {
                sandbox.snapshots().restore("before-restore");
                assertThat(output(sandbox, READ_STATE)).isEqualTo(state("new"));
            }
            sandbox.purge();
        });
        for (Sandbox sandbox : all) {
            assertNothingIsLeftOf(sandbox.key());
        }
    }

    private static boolean isCommitted(String step) {
        return step.matches("(Switching|Swapping|Recording the restore|Cleaning|Deleting).*");
    }

    private String state(String word) {
        return word + " " + word + (savesTheSystem() ? " " + word : "") + "\n";
    }

    private Sandbox withOldSnapshotAndNewState() {
        Sandbox sandbox = sandboxes.conversation(unique());
        String files = "state ~/state" + (savesTheSystem() ? " /tmp/state" : "");
        output(sandbox, "echo old | tee " + files);
        sandbox.snapshots().create("old");
        output(sandbox, "echo new | tee " + files);
        return sandbox;
    }

    private List<String> stepsOf(Sandbox sandbox, String action) throws Exception {
        String prefix = (action.equals("fork") ? StoppedAtSteps.forkOf(sandbox.key()) : sandbox.key()) + ": ";
        var steps = new CopyOnWriteArrayList<String>();
        try (AutoCloseable listening = StoppedAtSteps.onStep(steps::add)) {
            StoppedAtSteps.run(sandbox, action);
        }
        return steps.stream()
                .filter(step -> step.startsWith(prefix))
                .map(step -> step.substring(prefix.length()))
                .distinct()
                .filter(step -> isKilledAt(step) || System.getenv("MIKAN_TEST_EVERY_STEP") != null)
                .toList();
    }

    /** Has another mikan take each conversation to one of the steps, and kills that mikan. */
    private void killAt(String action, List<String> steps, List<Sandbox> all) throws Exception {
        var arguments = new ArrayList<String>();
        for (int at = 0; at < steps.size(); at++) {
            arguments.addAll(List.of(action, all.get(at).id().value(), steps.get(at)));
        }
        Process other = startAnotherMikan(StoppedAtSteps.class, arguments.toArray(String[]::new));
        try (BufferedReader said = other.inputReader(UTF_8)) {
            for (int halted = 0; halted < steps.size(); halted++) {
                assertThat(said.readLine()).isEqualTo("halted");
            }
        } finally {
            other.destroyForcibly().waitFor();
        }
    }

    private void assertNoLeftovers(Sandbox sandbox) {
        Path snapshots = state.resolve("snapshots").resolve(sandbox.key());
        assertThat(List.of(snapshots.resolve("unfinished"), snapshots.resolve("restore")))
                .allMatch(file -> !file.toFile().exists());
        for (Path parent : List.of(workspace, state.resolve("homes"))) {
            assertThat(parent.toFile().list()).noneMatch(name -> name.endsWith("." + sandbox.key()));
        }
    }

    private static String search(String text, Path directory) {
        return Program.run(List.of("grep", "-rls", text, directory.toString()), Map.of())
                .stdout();
    }

    private static void inParallel(int count, IntConsumer work) {
        try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
            IntStream.range(0, count)
                    .mapToObj(at -> CompletableFuture.runAsync(() -> work.accept(at), threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }
}
