package dev.mikan.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import java.nio.charset.StandardCharsets;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The shell that a command runs in, and the environment that it finds. */
public abstract class ShellContract extends CommandContract {
    private static Command auto(String script) {
        return Command.of(script).withShell(Command.AUTO_SHELL);
    }

    @Case
    void autoIsBashWhereTheGuestHasItAndOtherwiseSh() {
        Sandbox sandbox = sandbox();
        String bash = sandbox.run("command -v bash").stdout().strip();
        String sh = sandbox.run("command -v sh").stdout().strip();

        assertThat(sandbox.findShell("bash").orElse("")).isEqualTo(bash);
        assertThat(sandbox.findShell("sh")).contains(sh);
        assertThat(sandbox.findShell("auto")).contains(bash.isEmpty() ? sh : bash);
        if (bash.isEmpty()) {
            assertThat(output(sandbox, auto("echo \"it's\" $0 $#"))).isEqualTo("it's sh 0\n");
        } else {
            assertThat(output(sandbox, auto("""
                    false &>/dev/null; echo $? t/{a,b} $0 $#
                    [[ -f nothing || ab == a* ]] && source /dev/null && set -o pipefail
                    false | true; echo $? $LINENO
                    """))).isEqualTo("1 t/a t/b bash 0\n1 3\n");
        }
    }

    @Case
    void anotherShellGetsTheWholeCommandAndItsInputAndLeavesNoTraceOfIt() {
        Sandbox sandbox = sandbox();
        String text = "x" + "🍊".repeat(45_000);
        String word = unique();

        Result result = sandbox.run(auto("cat; v='" + text + "'; printf %s \"$v\"; exit 7")
                .withStdin("in ".getBytes(StandardCharsets.UTF_8)));

        assertThat(result.stdout().equals("in " + text)).isTrue();
        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(7));
        assertThat(output(sandbox, auto("env; cat /proc/$$/cmdline # " + word))).doesNotContain(word);
        assertThat(output(sandbox, auto(""))).isEmpty();
    }

    @Case
    void aShellThatIsNotInstalledRunsNothingAndIsNamed() {
        Sandbox sandbox = sandbox();

        Result result = sandbox.run(Command.of("echo ran").withShell("nosuchsh"));

        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(127));
        assertThat(result.stdout()).isEmpty();
        assertThat(result.stderr()).contains("the shell nosuchsh is not installed");
        assertThat(sandbox.findShell("nosuchsh")).isEmpty();
        assertThat(output(sandbox, Command.of("echo $0").withShell("/bin/sh"))).isEqualTo("/bin/sh\n");
    }

    @Case
    void mergedStreamsKeepTheirOrder() {
        String script = "i=0; while [ $i -lt 200 ]; do echo $((i+1)); echo $((i+=2)) >&2; done";

        assertThat(output(sandbox(), auto(script).withMergedOutput()))
                .isEqualTo(IntStream.rangeClosed(1, 200).mapToObj(i -> i + "\n").collect(Collectors.joining()));
    }

    @Case
    void theDefaultsSuitAProgramWithNobodyAtTheKeyboard() {
        String script = "sh -c 'echo $EDITOR $GIT_EDITOR $PAGER $GIT_PAGER $GIT_TERMINAL_PROMPT $PYTHONUNBUFFERED;"
                + " echo ${LC_ALL:-$LANG}; case :$PATH: in *:$HOME/.local/bin:*) echo found;; esac'";

        assertThat(output(sandbox(), script)).matches("true true cat cat 0 1\n.*UTF-8\nfound\n");
    }

    @Case
    void aCommandsOwnVariablesWinOverTheVaultWhichWinsOverTheDefaults() {
        Sandbox sandbox = sandbox();
        sandbox.vault().putEnv("GH_PROMPT_DISABLED", "vault");
        try {
            Command show = auto("echo $GH_PROMPT_DISABLED $PAGER $PATH").withEnv("PATH", "/usr/bin:/bin");

            assertThat(output(sandbox, show))
                    .isEqualTo((can(Capability.VAULT_ENV) ? "vault" : "1") + " cat /usr/bin:/bin\n");
            assertThat(output(sandbox, show.withEnv("GH_PROMPT_DISABLED", "own").withEnv("PAGER", "")))
                    .isEqualTo("own /usr/bin:/bin\n");
        } finally {
            sandbox.vault().removeEnv("GH_PROMPT_DISABLED");
        }
    }

    @Case
    void aTildeInTheWorkingDirectoryIsTheHome() {
        Sandbox sandbox = sandbox();

        assertThat(output(sandbox, Command.of("pwd").withCwd("~"))).isEqualTo(output(sandbox, "cd; pwd"));
        Result missing = sandbox.run(Command.of("echo ran").withCwd("~/no such"));
        assertThat(missing.succeeded()).isFalse();
        assertThat(missing.stdout()).isEmpty();
        assertThat(missing.stderr()).contains("no such");
    }
}
