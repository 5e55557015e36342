package dev.mikan.tools;

import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;

/**
 * Tells a model which shell its commands run in: in the tool's description, and again when a command needs a bash that is
 * not there. Once bash has been found, no command asks the sandbox again. Where it has not, a command in bash's syntax
 * does, since bash may have been installed meanwhile.
 */
final class ShellAdvice {
    /** The sentence in bash.json. It is true of every sandbox. */
    static final String GENERAL =
            "The shell is bash where that is installed, else POSIX sh, unless the operator chose another.";

    /** How long a sandbox that is still starting may hold up the list of tools. */
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private static final Pattern SINGLE_QUOTED = Pattern.compile("'[^']*+'");
    private static final Pattern BASH_SYNTAX = Pattern.compile(String.join(
            "|",
            "\\[\\[\\s",
            "&>|\\|&|<<<|[<>]\\(|\\w=\\(|\\w\\+=|\\$'|(?<!\\$)\\(\\(",
            "(?<!\\$)\\{[^\\s{}\"]{0,200}?(,|\\.\\.)[^\\s{}\"]{0,200}+}",
            "\\$\\{(!|\\w{1,200}+([/^,\\[]|:[ \\d]))",
            "\\$\\{?(BASH|PIPESTATUS|RANDOM)",
            "\\bpipefail\\b|\\becho -e\\s|\\[ [^\\]\\n]{1,200}? == ",
            "(?m)(^|[;&|(]) {0,40}(source|declare|shopt|mapfile|readarray|pushd|popd|function|let)\\s"));
    private static final Pattern SYNTAX_ERROR = Pattern.compile(
            "(?im)^\\S{0,200}sh: .{0,200}(syntax error|bad substitution|illegal option|unexpected operator)");

    private record Lookup(String shell, CompletableFuture<Optional<String>> path) {
        boolean foundBash() {
            return path.state() == Future.State.SUCCESS && isBash(path.resultNow());
        }
    }

    private static final PerConversation<Lookup> LOOKUPS = new PerConversation<>();

    private ShellAdvice() {}

    /** A sentence for the tool's description. A slow or broken sandbox gets one that is true either way. */
    static String describe(Sandbox sandbox) {
        String shell;
        try {
            shell = sandbox.config().shell();
        } catch (MikanException e) {
            return GENERAL;
        }
        Optional<Optional<String>> answer = find(sandbox, shell, false);
        if (!shell.equals(Command.AUTO_SHELL)) {
            return answer.filter(Optional::isEmpty).isPresent()
                    ? missing(shell)
                    : "The shell is " + Text.name(shell) + (shell.endsWith("bash") ? "." : ", not bash.");
        }
        return answer.map(
                        path -> isBash(path)
                                ? "The shell is bash."
                                : "This sandbox has no bash, so the shell is POSIX sh: do not use [[, &>, {a,b}, arrays or source.")
                .orElse(GENERAL);
    }

    /** A note for a command that has run or started, if it is written for a bash that is not there. */
    static Optional<String> forSyntax(Sandbox sandbox, Command command) {
        return command.shell().equals(Command.AUTO_SHELL)
                        && BASH_SYNTAX
                                .matcher(SINGLE_QUOTED.matcher(command.script()).replaceAll("''"))
                                .find()
                ? ifNoBash(sandbox)
                : Optional.empty();
    }

    /** A note for the output of a command that failed, if the shell may be the cause. */
    static Optional<String> afterFailure(Sandbox sandbox, String output) {
        String shell = sandbox.config().shell();
        if (shell.equals(Command.AUTO_SHELL)) {
            return SYNTAX_ERROR.matcher(output).find() ? ifNoBash(sandbox) : Optional.empty();
        }
        return output.startsWith("mikan: the shell " + shell + " is not installed")
                ? Optional.of(missing(shell))
                : Optional.empty();
    }

    private static String missing(String shell) {
        return "The shell is set to " + Text.name(shell)
                + ", which is not installed, so no command can run. Ask the user to change the setting sandbox.shell.";
    }

    private static Optional<String> ifNoBash(Sandbox sandbox) {
        return find(sandbox, Command.AUTO_SHELL, true)
                .filter(path -> !isBash(path))
                .map(path -> "This sandbox has no bash, so the command ran in POSIX sh, where bash's syntax can fail or"
                        + " mean something else. Check the result, and write for sh.");
    }

    private static boolean isBash(Optional<String> path) {
        return path.filter(found -> found.endsWith("bash")).isPresent();
    }

    /**
     * The sandbox's answer, if one comes in time. A start that it causes goes on, and later callers share the question.
     *
     * @param trustBash whether an earlier answer will do, if that was bash
     */
    private static Optional<Optional<String>> find(Sandbox sandbox, String shell, boolean trustBash) {
        Lookup lookup = LOOKUPS.update(
                sandbox,
                last -> last != null
                                && last.shell().equals(shell)
                                && (!last.path().isDone() || (trustBash && last.foundBash()))
                        ? last
                        : new Lookup(
                                shell,
                                CompletableFuture.supplyAsync(
                                        () -> sandbox.findShell(shell), Thread::startVirtualThread)));
        try {
            return Optional.of(requireNonNull(lookup).path().get(PATIENCE.toNanos(), TimeUnit.NANOSECONDS));
        } catch (ExecutionException | TimeoutException e) {
            return Optional.empty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        }
    }
}
