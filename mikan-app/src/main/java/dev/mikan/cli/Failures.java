package dev.mikan.cli;

import dev.mikan.MikanException;
import dev.mikan.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns a failure into one line on stderr and an exit code. */
final class Failures {
    private Failures() {}

    static int wrongUsage(ParameterException failure) {
        String command = failure.getCommandLine().getCommandSpec().qualifiedName();
        Streams.say(sentence(fault(failure)) + " See '" + command + " --help'.");
        return ExitCodes.WRONG_USAGE;
    }

    static int garbledArguments() {
        Streams.say("An argument is not valid UTF-8, or Java was started without a UTF-8 locale. Pass binary data on"
                + " stdin, and start mikan through its own script.");
        return ExitCodes.WRONG_USAGE;
    }

    static int failed(Exception failure, CommandLine command) {
        if (Streams.isBrokenPipe(failure)) {
            return ExitCodes.BROKEN_PIPE;
        }
        if (failure instanceof MikanException) {
            Streams.say(String.valueOf(failure.getMessage()));
        } else if (failure instanceof IOException || failure instanceof UncheckedIOException) {
            Streams.say(sentence("Input or output failed: " + Text.reason(failure)));
        } else {
            Streams.say("Internal error: " + Text.line(failure.toString())
                    + ". Please report it, with the stack trace that MIKAN_DEBUG=1 prints.");
        }
        if (System.getenv("MIKAN_DEBUG") != null) {
            failure.printStackTrace(command.getErr());
            command.getErr().flush();
        }
        return command.getCommandSpec().exitCodeOnExecutionException();
    }

    /** A stray argument is never repeated, because it may be a secret that was meant as a value. */
    private static String fault(ParameterException failure) {
        if (failure instanceof UnmatchedArgumentException stray) {
            String name = stray.getUnmatched().isEmpty()
                    ? ""
                    : stray.getUnmatched().getFirst().split("=", 2)[0];
            if (name.matches("-[a-zA-Z]|--[a-z][a-z-]{0,19}")) {
                return "There is no option " + name
                        + stray.getSuggestions().stream()
                                .findFirst()
                                .map(near -> ". Did you mean " + near + "?")
                                .orElse("");
            }
            return failure.getCommandLine().getSubcommands().isEmpty()
                    ? "There are more arguments than this command takes"
                    : "That is not a subcommand, or there are too many arguments";
        }
        return Objects.requireNonNullElse(failure.getMessage(), "Wrong usage");
    }

    private static String sentence(String text) {
        return text.endsWith(".") || text.endsWith("?") ? text : text + ".";
    }
}
