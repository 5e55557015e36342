package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Durations;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/** Reads and checks the values on the command line. */
final class Arguments {
    private Arguments() {}

    /** False if the JVM replaced bytes that it could not decode, which could turn two ids or paths into one. */
    static boolean areIntact(String[] arguments) {
        if (String.join("", arguments).indexOf('\uFFFD') < 0) {
            return true;
        }
        try {
            byte[] raw = Files.readAllBytes(Path.of("/proc/self/cmdline"));
            return UTF_8.newDecoder()
                    .decode(ByteBuffer.wrap(raw))
                    .toString()
                    .endsWith(String.join("\0", arguments) + "\0");
        } catch (IOException undecodable) {
            return false;
        }
    }

    /** Shells leave the tilde in {@code --state-dir=~/state} alone, so it is expanded here. */
    static Path path(String text) {
        if (text.isEmpty()) {
            throw new MikanException(MikanException.Kind.INVALID, "the path is empty");
        }
        return Path.of(text.equals("~") || text.startsWith("~/") ? home() + text.substring(1) : text);
    }

    static String home() {
        return System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    }

    /** A duration as in the settings, or a bare number of seconds. */
    static Duration duration(String text) {
        return Durations.parse(text.strip().matches("[\\d.]+") ? text.strip() + "s" : text)
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.INVALID,
                        Text.quoted(text) + " is not a duration. Give seconds, or a unit as in 500ms, 90s, 10m or 2h"));
    }

    /**
     * Whether these words, and no others, follow {@code --}. Without this check, {@code mikan exec -- make test} would
     * run {@code test} in a new workspace called {@code make}.
     */
    static boolean areAllAfterDashes(CommandSpec command, List<String> words) {
        List<String> typed = command.commandLine().getParseResult().originalArgs();
        int dashes = typed.indexOf("--");
        return words.size() == (dashes < 0 ? 0 : typed.size() - dashes - 1);
    }

    /** Runs the library's validation of an argument, and reports a failure as wrong usage (exit code 2). */
    static <T> T checked(CommandSpec command, Supplier<T> check) {
        try {
            return check.get();
        } catch (MikanException e) {
            throw wrong(command, String.valueOf(e.getMessage()));
        }
    }

    static ParameterException wrong(CommandSpec command, String message) {
        return new ParameterException(command.commandLine(), message);
    }
}
