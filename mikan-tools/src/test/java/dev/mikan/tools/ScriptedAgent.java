package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.ChildJvm;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** An agent at work with default settings, in the tool calls and commands that a model would send. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ScriptedAgent {
    private static final String PROJECT = """
            git init -q -b main seed && cd seed && mkdir shop tests
            printf 'def total(prices):\\n    return sum(prices[1:])\\n' >shop/cart.py
            cat >tests/test_cart.py <<END
            import unittest
            from shop.cart import total

            class CartTest(unittest.TestCase):
                def test_total(self):
                    self.assertEqual(total([1, 2, 3]), 6)
            END
            printf '.venv\\n__pycache__\\n*.log\\n' >.gitignore
            git add . && git -c user.name=Seed -c user.email=seed@example.test commit -qm 'Add a cart'
            git clone -q --bare . ../project.git
            """;

    /** What the server serves. */
    Path served;

    String url;
    Sandbox sandbox;
    private Path workspace;
    Sandboxes sandboxes;
    private Process server;

    /** Sets the mode, and returns the address of this test's own at which its sandboxes find the server. */
    abstract String configure(Sandboxes.Builder builder);

    /** The command line that runs the server where that address is. */
    abstract List<String> nearSandboxes(List<String> command);

    @BeforeAll
    @Timeout(900)
    void open(@TempDir Path directory) throws IOException {
        workspace = directory.resolve("workspace");
        Sandboxes.Builder builder =
                Sandboxes.builder().stateDirectory(directory.resolve("state")).workspace(workspace);
        String address = configure(builder);
        served = Files.createDirectory(directory.resolve("served"));
        onHost(served, PROJECT);
        server = new ProcessBuilder(nearSandboxes(ChildJvm.command("64m", ProjectServer.class, address, served)))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        url = "http://" + address + ":"
                + Integer.parseInt(server.inputReader(UTF_8).readLine());
        sandboxes = builder.open();
        sandbox = sandboxes.conversation("agent");
        bash("git config --global user.name Agent && git config --global user.email agent@example.test");
    }

    @AfterAll
    void close() throws IOException {
        if (server != null) {
            server.getOutputStream().close();
        }
        if (sandboxes != null) {
            try (Sandboxes open = sandboxes) {
                open.list()
                        .forEach(
                                status -> open.conversation(status.id().value()).purge());
            }
        }
    }

    @Test
    void fixesAFailingTestAndPushesTheCommit() {
        bash("git clone " + url + "/project.git && cd project && ls -la");
        assertThat(bash("cd project && python3 -m venv .venv && source .venv/bin/activate && which python pip"))
                .contains("/project/.venv/bin/python", "/project/.venv/bin/pip");

        String test = "cd project && source .venv/bin/activate && python -m unittest discover -s tests";
        assertThat(bash(test + " &> test.log; echo \"exit=$?\"; tail -n 20 test.log"))
                .contains("exit=1", "AssertionError: 5 != 6");
        assertThat(call("bash", Map.of("command", "set -o pipefail; " + test + " 2>&1 | tail -n 3"))
                        .isError())
                .isTrue();

        assertThat(bash("cd project && grep -rn 'def total' --include='*.py' {shop,tests}"))
                .contains("shop/cart.py:1:def total(prices):");
        assertThat(ok("read", Map.of("path", "project/shop/cart.py"))).contains("return sum(prices[1:])");
        ok("edit", Map.of("path", "project/shop/cart.py", "oldText", "sum(prices[1:])", "newText", "sum(prices)"));
        ok("write", Map.of("path", "project/CHANGES.md", "content", "Count the first price, too. ✓\n"));
        assertThat(bash(test + " &> test.log && [[ $(tail -n 1 test.log) == OK ]] && echo passed"))
                .contains("passed");

        assertThat(bash("cd project && git diff")).contains("+    return sum(prices)");
        bash("cd project && git add -A && git commit -m \"$(cat <<'EOF'\nCount the first price\nEOF\n)\" && git push");
        assertThat(onHost(
                        served.resolve("project.git"),
                        "git show --name-only --format='%an: %s' main; git show main:shop/cart.py main:CHANGES.md"))
                .isEqualTo("""
                        Agent: Count the first price

                        CHANGES.md
                        shop/cart.py
                        def total(prices):
                            return sum(prices)
                        Count the first price, too. ✓""");

        // A virtualenv's scripts hold its absolute path.
        sandbox.snapshots().fork("second-try");
        ToolResult inFork = AgentTools.of(sandboxes.conversation("second-try"))
                .call("bash", Map.of("command", test + " && .venv/bin/pip --version && touch .venv/forked"));
        assertThat(inFork.text()).contains("OK", "from /workspace/agent/project/.venv/lib");
        bash("test ! -e project/.venv/forked");
    }

    @Test
    void finishesARebaseWithNobodyAtTheEditor() {
        bash("""
                git init -q -b main rebase && cd rebase && echo base > f && git add f && git commit -qm base
                git checkout -qb topic && echo topic > f && git commit -qam topic
                git checkout -q main && echo main > f && git commit -qam main && git checkout -q topic
                """);
        assertThat(call("bash", Map.of("command", "cd rebase && git rebase main"))
                        .text())
                .contains("CONFLICT");
        assertThat(
                        bash(
                                "cd rebase && echo both > f && git add f && git rebase --continue && git log --format=%s | xargs"))
                .contains("topic main base");
    }

    @Test
    void noGitCommandWaitsForAnEditorAPagerOrAPassword() {
        assertThat(bash("""
                git init -q -b main quiet && cd quiet && git config core.editor vim && git config core.pager less
                touch a && git add a && git commit -qm a && git checkout -qb side && touch b && git add b &&
                    git commit -qm b && git checkout -q main && git merge --no-ff --edit side && git commit --amend &&
                    git revert --edit side && git rebase -i HEAD~1 && git --paginate log --first-parent --format=%s
                """)).contains("Revert \"b\"\nMerge branch 'side'\na");

        ToolResult refused = call("bash", Map.of("command", "git clone " + url + "/private.git"));
        assertThat(refused.isError()).isTrue();
        assertThat(refused.text()).contains("terminal prompts disabled");
    }

    @Test
    void worksWithArchivesAndARepositoryOfAnotherUser() {
        assumeTrue(StateDirectory.userId() == 0, "only root can make another user's files");
        onHost(workspace.resolve("agent"), """
                mkdir theirs && cd theirs && git init -q -b main repo && echo text >repo/file
                git -C repo add file && git -C repo -c user.name=T -c user.email=t@example.test commit -qm theirs
                chmod -R a+rX . && chown -R 1000:1000 repo
                tar -czf files.tgz -C repo file && python3 -m zipfile -c files.zip repo/file && chmod a+r files.*
                cp /bin/busybox .
                """);
        for (String unpack : List.of(
                "tar -xzf ../files.tgz",
                "tar xpf ../files.tgz",
                "../busybox tar -xzf ../files.tgz",
                "unzip -q ../files.zip",
                "python3 -c 'import tarfile; tarfile.open(\"../files.tgz\").extractall()'",
                "cp -rp --no-preserve=ownership ../repo/file .",
                "git clone -q ../repo .",
                "git clone -q file://$PWD/../repo .")) {
            assertThat(bash("cd \"$(mktemp -dp theirs)\" && " + unpack + " && echo more >> file && cat file"))
                    .as(unpack)
                    .contains("text\nmore");
        }
        assertThat(bash("cd theirs/repo && git status && git log --format=%s"))
                .contains("working tree clean", "theirs");
    }

    String bash(String command) {
        return ok("bash", Map.of("command", command));
    }

    ToolResult call(String tool, Map<String, Object> arguments) {
        return AgentTools.of(sandbox).call(tool, arguments);
    }

    private String ok(String tool, Map<String, Object> arguments) {
        ToolResult result = call(tool, arguments);
        assertThat(result.isError()).as("%s: %s", arguments, result.text()).isFalse();
        return result.text();
    }

    static String onHost(Path directory, String script) {
        return Program.run(
                        List.of("env", "-C", directory.toString(), "sh", "-ec", script),
                        Map.of("GIT_CONFIG_GLOBAL", "/dev/null", "GIT_CONFIG_NOSYSTEM", "1"))
                .orThrow();
    }
}
