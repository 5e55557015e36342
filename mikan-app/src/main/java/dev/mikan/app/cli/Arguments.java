package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/** Reads and checks the values on the command line. */
final class Arguments {
    private static final Map<String, Integer> MILLIS_IN =
            Map.of("ms", 1, "", 1000, "s", 1000, "m", 60_000, "h", 3_600_000, "d", 86_400_000);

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

    /** Seconds, or a number with a unit. */
    static Duration duration(String text) {
        Matcher parts = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?|\\.\\d{1,9}) ?(ms|s|m|h|d|)")
                .matcher(text.strip().toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    Text.quoted(text) + " is not a duration. Give seconds, or a unit as in 500ms, 90s, 10m or 2h");
        }
        double millis = Double.parseDouble(parts.group(1)) * requireNonNull(MILLIS_IN.get(parts.group(2)));
        return Duration.ofMillis(Math.round(millis));
    }

    /** Runs a check of the library's on an argument, so that a refusal counts as wrong usage. */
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
