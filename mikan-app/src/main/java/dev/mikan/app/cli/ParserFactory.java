package dev.mikan.app.cli;

import dev.mikan.MikanException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Configures picocli. It is separate from {@link Main}, so that {@link PlainExec} loads no picocli class. */
final class ParserFactory {
    private ParserFactory() {}

    static CommandLine of(Map<String, Class<?>> subcommands) {
        // These converters load java.sql and java.time by reflection, and no option has their types.
        System.setProperty("picocli.converters.excludes", "java\\.(sql|time|nio\\.file)\\..*");
        System.setProperty("picocli.disable.closures", "true");
        var parser = new CommandLine(new ConsoleCommand());
        subcommands.forEach(parser::addSubcommand);
        return parser.setExpandAtFiles(false)
                .registerConverter(Path.class, converter(Arguments::path))
                .registerConverter(Duration.class, converter(Arguments::duration))
                .setUsageHelpLongOptionsMaxWidth(24)
                .setParameterExceptionHandler((failure, all) -> wrongUsage(failure))
                .setExecutionExceptionHandler((failure, command, parsed) ->
                        Failures.failed(failure, command.getCommandSpec().exitCodeOnExecutionException()));
    }

    private static <T> ITypeConverter<T> converter(Function<String, T> read) {
        return text -> {
            try {
                return read.apply(text);
            } catch (MikanException e) {
                throw new TypeConversionException(e.getMessage());
            }
        };
    }

    private static int wrongUsage(ParameterException failure) {
        String fault =
                failure instanceof UnmatchedArgumentException stray ? describe(stray) : "" + failure.getMessage();
        String command = failure.getCommandLine().getCommandSpec().qualifiedName();
        Streams.say(fault + (fault.endsWith(".") || fault.endsWith("?") ? "" : ".") + " See '" + command + " --help'.");
        return ExitCodes.WRONG_USAGE;
    }

    /** A stray argument is never repeated, because it may be a secret that was meant as a value. */
    private static String describe(UnmatchedArgumentException stray) {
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
        return stray.getCommandLine().getSubcommands().isEmpty()
                ? "There are more arguments than this command takes"
                : "That is not a subcommand, or there are too many arguments";
    }
}
