package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Command;
import dev.mikan.Finding;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class LocalIsolationTest extends LocalFixture {
    private static final List<String> NAMESPACES = List.of("user", "pid", "mnt", "ipc", "uts");

    @Test
    void everyShellHasTheSameConfinement() throws Exception {
        environment.put("HOST_SECRET", "leak");
        Sandbox sandbox = open().conversation("a");
        // Each waits for the others, so that each needs a shell of its own.
        String script = "touch /tmp/$$.here; until [ $(ls /tmp/*.here | wc -l) = 4 ]; do sleep 0.02; done;"
                + " grep -E '^(Cap...|NoNewPrivs|SigIgn)' /proc/self/status; echo terminal $(cut -d ' ' -f 7 /proc/self/stat);"
                + " cat /proc/[0-9]*/environ 2>/dev/null | grep -ac HOST_SECRET; cd /proc/self/ns; readlink "
                + String.join(" ", NAMESPACES);
        var seen = new HashSet<String>();
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<String> answer :
                    threads.invokeAll(Collections.nCopies(4, (Callable<String>) () -> output(sandbox, script)))) {
                seen.add(answer.get());
            }
        }
        assertThat(seen).hasSize(1);
        List<String> lines = seen.iterator().next().lines().toList();
        assertThat(lines).contains("NoNewPrivs:\t1", "terminal 0", "0");
        assertThat(lines)
                .filteredOn(line -> line.startsWith("Cap"))
                .hasSize(5)
                .allMatch(line -> line.endsWith("\t0000000000000000"));
        for (String namespace : NAMESPACES) {
            assertThat(lines)
                    .anyMatch(line -> line.startsWith(namespace + ":["))
                    .doesNotContain(Files.readSymbolicLink(Path.of("/proc/self/ns", namespace))
                            .toString());
        }
    }

    @Test
    void conversationsShareOnlyMemorySkillsAndEvents() {
        Sandboxes sandboxes = open();
        Sandbox alice = sandboxes.conversation("alice");
        Sandbox bob = sandboxes.conversation("bob");
        alice.vault().putEnv("TOKEN", "alice-secret");
        output(
                alice,
                "for d in . ~ /tmp /var/tmp /dev/shm; do echo x >$d/alices; done; echo hello >../skills/note; sleep 3001 &");

        assertThat(output(bob, "ls -A /workspace").lines())
                .containsExactlyInAnyOrder("MEMORY.md", "skills", "events", "bob");
        assertThat(output(bob, "cat ../skills/note")).isEqualTo("hello");
        assertThat(output(bob, "find /workspace /home /tmp /var /run /dev/shm -name alices"))
                .isEmpty();
        assertThat(output(bob, "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null; :"))
                .doesNotContain("alice-secret", "sleep\0" + "3001");
    }

    @Test
    void idsThatLookAlikeGetTheirOwnSandboxes() {
        Sandboxes sandboxes = open();
        for (String id : List.of("-100123", "100123", "D1", "d1", "房间", "房間", "shared", "skills", "room:1")) {
            assertThat(output(sandboxes.conversation(id), "find . ~ /tmp -name mine; touch mine ~/mine /tmp/mine"))
                    .as(id)
                    .isEmpty();
        }
    }

    @Test
    void theHostIsHiddenOrReadOnly() {
        Sandbox sandbox = open().conversation("a");
        for (String path : List.of(
                state.toString(),
                workspace.toString(),
                System.getProperty("user.home"),
                "/etc/shadow",
                "/etc/ssh",
                "/etc/ssl/private",
                "/sys",
                "/var/run")) {
            assertThat(sandbox.run("test -e " + Command.quote(path)).exitCode())
                    .as(path)
                    .hasValue(1);
        }
        assertThat(output(sandbox, "ls /run")).isEqualTo("mikan");
        assertThat(
                        output(
                                sandbox,
                                "for p in / /usr /usr/bin /etc /etc/passwd /workspace /run/mikan/* /proc/sys/kernel/core_pattern /proc/sys/vm/swappiness; do [ ! -w $p ] || echo $p; done"))
                .isEmpty();
    }

    @Test
    void theUsualToolsFindWhatTheyNeed() {
        Sandbox sandbox = open().conversation("a");
        assertThat(output(
                                sandbox,
                                "id -u; id -un >/dev/null; echo ~; awk 'BEGIN { print 6 * 7 }'; getent hosts $(uname -n) | cut -d ' ' -f 1")
                        .lines())
                .containsExactly(String.valueOf(StateDirectory.userId()), "/home/sandbox", "42", "127.0.0.1");
    }

    @Test
    void filesBelongToTheHostsUserAndEitherSideCanEditThem() throws IOException {
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "echo guest >made");
        Path made = workspace.resolve("a/made");
        assertThat(Files.getAttribute(made, "unix:uid")).isEqualTo(StateDirectory.userId());
        PrivateFiles.write(workspace.resolve("a/new/given"), "host\n".getBytes(UTF_8));
        output(sandbox, "cat made >>new/given");
        assertThat(workspace.resolve("a/new/given")).hasContent("host\nguest\n");
    }

    @Test
    void noSandboxIsRootToTheKernel() throws IOException {
        Path tools = directory.resolve("tools");
        write(tools.resolve("public"), "for all");
        PrivateFiles.write(tools.resolve("owner-only"), "for the owner".getBytes(UTF_8));
        readOnlyPaths(tools);
        Sandbox sandbox = open().conversation("a");

        assertThat(output(sandbox, "cat " + tools + "/public")).isEqualTo("for all");
        assertThat(sandbox.run("cat " + tools + "/owner-only").succeeded()).isEqualTo(StateDirectory.userId() != 0);
        assertThat(sandbox.run("test -O /dev/null || test -O /usr").succeeded()).isFalse();
        for (ProcessHandle process :
                LocalRig.processesOf(sandbox).getFirst().children().toList()) {
            assertThat(Files.readAllLines(Path.of("/proc/" + process.pid(), "status")))
                    .filteredOn(line -> line.matches("([UG]id|Groups):.*"))
                    .hasSize(3)
                    .noneMatch(line -> line.matches(".*\\s0(\\s.*)?"));
        }
    }

    @Test
    void privatePlacesBelowAnAddedPathStayHidden() throws IOException {
        Path top = Files.createDirectory(directory.resolve("top"));
        state = PrivateFiles.createDirectories(top.resolve("closed")).resolve("state");
        workspace = top.resolve("data/workspace");
        environment.put("HOME", top.resolve("home").toString());
        environment.put("DOCKER_HOST", "unix://" + write(top.resolve("engine.sock"), "secret"));
        environment.put("PATH", top.resolve("home/bin") + ":/usr/bin:" + directory.resolve("unseen"));
        write(top.resolve("home/.netrc"), "secret");
        write(workspace.resolve("other/notes"), "secret");
        assertThat(write(top.resolve("home/bin/tool"), "echo mine").toFile().setExecutable(true, false))
                .isTrue();
        Path alias = Files.createSymbolicLink(directory.resolve("alias"), top);
        readOnlyPaths(top.resolve("home/bin"), top, alias);
        Sandboxes sandboxes = open();
        sandboxes.conversation("other").vault().putEnv("TOKEN", "secret");
        Sandbox sandbox = sandboxes.conversation("a");

        assertThat(output(sandbox, "grep -rsl . " + top + " " + alias + "; :")).isEqualTo(top + "/home/bin/tool");
        assertThat(output(sandbox, "tool; echo $PATH")).startsWith("mine").doesNotContain("unseen");
        assertThat(sandbox.run("touch " + top + "/new").stderr()).contains("Read-only");
    }

    @Test
    void anAddedPathThatWouldShowAPrivatePlaceIsRefused() throws IOException {
        environment.put("HOME", Files.createDirectory(directory.resolve("home")).toString());
        Files.createDirectories(workspace.resolve("b"));
        Map<Path, String> refusals = Map.of(
                Path.of("/"), "overlaps",
                Path.of("/etc"), "overlaps",
                Path.of("/proc/1"), "overlaps",
                directory.resolve("absent"), "does not exist",
                directory.resolve("home"), "is your home directory",
                state.resolve("settings.json"), "lies in the state directory",
                Files.createSymbolicLink(directory.resolve("link"), workspace.resolve("b")), "lies in the workspace",
                Files.createSymbolicLink(
                                workspace.resolve("b/out"), Files.createDirectory(directory.resolve("elsewhere"))),
                        "lies in the workspace");
        refusals.forEach((path, words) -> {
            readOnlyPaths(path);
            assertThatThrownBy(() -> open().conversation("a").run("true"))
                    .hasMessageContainingAll(path.toString(), "readOnlyPaths", words);
        });
        assertThat(state.resolve("local")).isEmptyDirectory();
    }

    @Test
    void aDirectoryThatBecameALinkIsNotMounted() throws IOException {
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "true");
        Files.delete(workspace.resolve("a"));
        Files.createSymbolicLink(workspace.resolve("a"), state);
        assertThatThrownBy(() -> sandbox.run("ls")).hasMessageContaining("symbolic link");
    }

    @Test
    void aSettingsFileThatACommandWritesChangesNothing() {
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "echo '{\"sandbox\": {\"image\": {\"workspaceMount\": \"full\"}}}' >settings.json");
        sandbox.stop();
        assertThat(sandbox.run("touch /workspace/top").succeeded()).isFalse();
    }

    @Test
    void aFileCredentialFollowsTheVaultAndCannotBeChangedOrSeenOnTheHost() {
        Sandbox sandbox = open().conversation("a");
        sandbox.vault().putEnv("TOKEN", "env-secret");
        sandbox.vault().putFile("gws.json", "first".getBytes(UTF_8));
        String path = "~/.config/gws/credentials.json";
        assertThat(sandbox.run("echo changed >" + path).succeeded()).isFalse();
        assertThat(output(sandbox, "sleep 300 & cat " + path)).isEqualTo("first");
        assertThat(ProcessHandle.current().descendants().map(LocalRig::arguments))
                .isNotEmpty()
                .noneMatch(arguments -> arguments.contains("env-secret"));
        sandbox.vault().putFile("gws.json", "second".getBytes(UTF_8));
        assertThat(output(sandbox, "cat " + path)).isEqualTo("second");
        sandbox.vault().removeFile("gws.json");
        assertThat(sandbox.run("test -e " + path).succeeded()).isFalse();
    }

    @Test
    void theNetworkIsTheHostsUnlessItIsSetToNone() throws IOException {
        try (var server = new ServerSocket(0, 5, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
            String connect = "bash -c ': </dev/tcp/127.0.0.1/" + server.getLocalPort() + "'";
            Sandbox sandbox = open().conversation("a");
            output(sandbox, connect);
            assertThat(builder().diagnose())
                    .anyMatch(finding -> finding.level() == Finding.Level.WARNING
                            && finding.detail().contains("loopback"))
                    .noneMatch(finding -> finding.level() == Finding.Level.PROBLEM);

            settings("\"network\": \"none\"");
            Result offline = sandbox.run(connect);
            assertThat(offline.stderr()).contains("Connection refused");
            assertThat(offline.notices()).anyMatch(notice -> notice.contains("network setting changed"));
            assertThat(builder().diagnose())
                    .noneMatch(finding -> finding.detail().contains("loopback"));
        }
    }
}
