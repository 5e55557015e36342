package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.chat;
import static dev.mikan.backends.docker.Checks.inParallel;
import static dev.mikan.backends.docker.Checks.occupy;
import static dev.mikan.backends.docker.Checks.output;
import static dev.mikan.backends.docker.Checks.release;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;

class IsolationTest extends OnEngine {
    @Alongside
    void idsThatLookAlikeShareNoVaultDirectoryHomeOrContainer() {
        here.settings("'network': 'none'");
        Sandboxes sandboxes = here.open();
        List<Sandbox> all = Stream.of("-100123", "100123", "D1", "d1", "a_b", "a.b", "會議室", "聊天室")
                .map(sandboxes::conversation)
                .toList();
        inParallel(all, sandbox -> {
            sandbox.vault().putEnv("WHO", sandbox.id().value());
            output(sandbox, "for place in . ~ /tmp; do echo \"$WHO\" >> $place/who; done");
        });
        for (Sandbox sandbox : all) {
            assertThat(output(sandbox, "cat who ~/who /tmp/who").lines())
                    .hasSize(3)
                    .containsOnly(sandbox.id().value());
        }
        assertThat(here.containers()).hasSize(all.size());
    }

    @Alongside
    void reservedIdsWorkAndSeeNothingExtraWhilePathsAreRefused() {
        here.settings("'network': 'none'");
        Sandboxes sandboxes = here.open();
        PrivateFiles.write(here.state.resolve("vaults/shared/team/env"), "TEAM=secret\n".getBytes(UTF_8));
        inParallel(List.of("shared", "skills", "room:1"), id -> {
            Sandbox sandbox = sandboxes.conversation(id);
            assertThat(output(sandbox, "ls -A /workspace").lines())
                    .containsExactlyInAnyOrder("MEMORY.md", "events", "skills", sandbox.key());
            assertThat(output(sandbox, "find . /run/mikan/credentials -type f; echo ${TEAM-none}; touch mine"))
                    .isEqualTo("none");
        });
        assertThat(here.workspace.resolve("skills")).isEmptyDirectory();
        for (String id : List.of(".", "..", "a/b")) {
            assertRefused(Kind.INVALID, () -> sandboxes.conversation(id), "conversation id");
        }
    }

    @Alongside
    void settingsThatACommandWritesChangeNothing() {
        Sandbox sandbox = here.sandbox();
        output(
                sandbox,
                "echo '{\"sandbox\": {\"image\": {\"workspaceMount\": \"full\"}}}' | tee settings.json ~/settings.json");
        PrivateFiles.write(here.workspace.resolve("other/private"), new byte[1]);
        sandbox.stop();

        assertThat(output(here.sandbox(), "ls /workspace")).doesNotContain("other");
        assertThat(sandbox.status().mount()).isEqualTo(WorkspaceMount.PRIVATE);
    }

    @Alongside
    void aDirectoryThatBecameASymbolicLinkIsRefusedAndNotMounted() throws IOException {
        Sandbox sandbox = here.sandbox();
        sandbox.warm();
        Path directory = here.workspace.resolve(here.id);
        Files.delete(directory);
        Files.createSymbolicLink(directory, Files.createDirectory(here.root.resolve("outside")));

        assertRefused(Kind.DENIED, () -> sandbox.run("touch escaped"), directory.toString(), "symbolic link");
        sandbox.stop();
        assertRefused(Kind.DENIED, () -> sandbox.run("touch escaped"), "symbolic link");
        assertThat(here.container().running()).isFalse();
        assertThat(here.root.resolve("outside")).isEmptyDirectory();
    }

    @Alongside
    void twoStateDirectoriesGetTwoSandboxesForOneIdAndNeitherSweepsTheOthers(@TempDir Path elsewhere) {
        try (var there = new Installation(here.rig, elsewhere)) {
            Sandboxes first = here.open();
            Sandboxes second = there.open();
            inParallel(List.of(first, second), own -> output(own.conversation(here.id), "hostname >> /tmp/who"));
            assertThat(output(second.conversation(here.id), "cat /tmp/who")).hasLineCount(1);

            here.idle();
            assertThat(first.prune()).hasSize(1);
            first.conversation(here.id).purge();
            assertThat(second.conversation(here.id).status().state()).isEqualTo(SandboxStatus.State.RUNNING);
            assertThat(there.networks()).hasSize(1);
        }
    }

    @Alongside
    void aUsersOwnContainerThatInheritedASandboxsLabelsIsLeftAlone() {
        Sandboxes sandboxes = here.open();
        sandboxes.conversation(here.id).warm();
        String copy = here.rig.cli("commit", here.name());
        here.afterwards("rmi", "-f", copy);
        here.rig.cli("run", "-di", "--network=none", "--name", here.id + "-copy", copy);

        here.idle();
        assertThat(sandboxes.prune()).hasSize(1);
        sandboxes.conversation(here.id).purge();
        assertThat(Container.inspect(here.engine, here.id + "-copy")
                        .orElseThrow()
                        .running())
                .isTrue();
    }

    @Alongside
    void aSecretInUseIsInNoArgumentListInspectionEngineRequestEventOrError() throws IOException {
        String secret = "secret-" + Hex.random(8);
        var requests = new ConcurrentLinkedQueue<String>();
        try (var relay = new EngineRelay(here)) {
            relay.rewrite = request -> {
                requests.add(request);
                return request;
            };
            Sandbox sandbox = here.sandbox();
            sandbox.vault().putEnv("TOKEN", secret);
            assertThat(output(sandbox, "echo $TOKEN")).isEqualTo(secret);
            Execution running = occupy(sandbox);

            assertThat(Program.run(List.of("ps", "-Aww", "-o", "args"), Map.of())
                            .orThrow())
                    .contains("java")
                    .doesNotContain(secret);
            assertThat(here.rig.cli("top", here.name())).contains("sleep 600").doesNotContain(secret);
            assertThat(here.rig.cli("inspect", here.name())).contains("HOME=").doesNotContain(secret);
            assertThatThrownBy(() -> sandbox.run(Command.of("true").withCwd("/missing")))
                    .hasMessageContaining("/missing")
                    .hasMessageNotContaining(secret);
            release(running);
        }
        assertThat(requests).isNotEmpty().noneMatch(request -> request.contains(secret));
        assertThat(here.events.toString()).contains("CommandEnded").doesNotContain(secret);
        Rigs.find("docker")
                .ifPresent(rig -> assertThat(rig.resolve("rig.log"))
                        .content()
                        .isNotEmpty()
                        .doesNotContain(secret));
    }

    @Alongside
    void fullShowsTheWholeWorkspaceAndPrivateHidesItAgain() {
        Sandbox sandbox = here.sandbox();
        output(sandbox, "echo kept > ~/file");
        PrivateFiles.write(here.workspace.resolve("other/notes"), "theirs".getBytes(UTF_8));
        assertThat(sandbox.chat(new ChatMessage("/pi-sandbox full", true, false))
                        .orElseThrow())
                .contains("administrator");
        assertThat(sandbox.run("cat ../other/notes").succeeded()).isFalse();

        chat(sandbox, "/pi-sandbox full");
        assertThat(output(sandbox, "cat ~/file ../other/notes")).isEqualTo("kept\ntheirs");
        assertThat(sandbox.status().mount()).isEqualTo(WorkspaceMount.FULL);
        chat(sandbox, "/pi-sandbox private");
        assertThat(output(sandbox, "cat ~/file; ls ..")).startsWith("kept").doesNotContain("other");
    }

    @Alongside
    void sharedReadOnlyGuardsWhatIsSharedInBothMountModes() {
        Sandbox sandbox = here.sandbox();
        output(sandbox, "echo first > ../MEMORY.md");
        for (String mount : List.of("private", "full")) {
            here.settings("'image': {'sharedReadOnly': true, 'workspaceMount': '" + mount + "'}");
            for (String file : List.of("MEMORY.md", "skills/new", "events/new")) {
                assertThat(sandbox.run("echo x >> ../" + file).stderr()).contains("Read-only file system");
            }
            assertThat(output(sandbox, "touch own; cat ../MEMORY.md")).isEqualTo("first");
        }
    }
}
