package dev.mikan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException.Kind;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A string for a fresh shell, with how to run it. Immutable: each {@code with} method returns a copy. */
public final class Command {
    /** The most bytes of UTF-8 in a command. */
    public static final int MAX_BYTES = 1 << 20;

    /** The shell of a command that names none. */
    public static final String DEFAULT_SHELL = "sh";

    /** For {@link #withShell}: bash where the sandbox has it, else {@code sh}. */
    public static final String AUTO_SHELL = "auto";

    private static final Pattern SHELL = Pattern.compile("[\\w/][\\w./+@-]{0,255}");

    /** Linux passes at most 6 MiB of arguments and variables to a process, and by default 2 MiB. */
    private static final int MAX_ENV_BYTES = 6 << 20;

    private static final Duration MAX_TIMEOUT = Duration.ofDays(365);

    private final String script;
    private final @Nullable String cwd;
    private final Map<String, String> env;
    private final @Nullable Supplier<InputStream> stdin;
    private final @Nullable Duration timeout;
    private final String shell;
    private final boolean mergesOutput;
    private final boolean readsProfile;

    private Command(
            String script,
            @Nullable String cwd,
            Map<String, String> env,
            @Nullable Supplier<InputStream> stdin,
            @Nullable Duration timeout,
            String shell,
            boolean mergesOutput,
            boolean readsProfile) {
        this.script = script;
        this.cwd = cwd;
        this.env = env;
        this.stdin = stdin;
        this.timeout = timeout;
        this.shell = shell;
        this.mergesOutput = mergesOutput;
        this.readsProfile = readsProfile;
    }

    /** A shell string, with no stdin and no timeout. */
    public static Command of(String script) {
        if (script.length() > MAX_BYTES || script.getBytes(UTF_8).length > MAX_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE, "The command is over the limit of 1 MiB. Write it to a file and run that.");
        }
        return new Command(checked("command", script), null, Map.of(), null, null, DEFAULT_SHELL, false, false);
    }

    /** A program and its arguments, each of which arrives as one word whatever it holds. */
    public static Command ofArguments(List<String> words) {
        if (words.isEmpty()) {
            throw new MikanException(Kind.INVALID, "The argument list is empty. Name a program to run.");
        }
        return of(words.stream().map(Command::quote).collect(Collectors.joining(" ")));
    }

    /** Quotes text so that {@code sh} reads it as exactly one word. */
    public static String quote(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }

    /** Runs in this directory of the sandbox. A relative path starts at {@link Sandbox#workingDirectory()}, and {@code ~} is the home. */
    public Command withCwd(String directory) {
        if (directory.isEmpty()) {
            throw new MikanException(Kind.INVALID, "The working directory is empty. Name one, or leave it out.");
        }
        return new Command(
                script,
                checked("working directory", directory),
                env,
                stdin,
                timeout,
                shell,
                mergesOutput,
                readsProfile);
    }

    /** Adds a variable, which wins over one of the same name in the vault. */
    public Command withEnv(String name, String value) {
        return withEnv(Map.of(name, value));
    }

    /** Adds variables, which win over those of the same names in the vault. All together may have 6 MiB. */
    public Command withEnv(Map<String, String> variables) {
        var merged = new LinkedHashMap<>(env);
        variables.forEach((name, value) -> merged.put(name, new EnvName(name).checkValue(value)));
        long bytes = merged.entrySet().stream()
                .mapToLong(entry -> entry.getKey().length() + entry.getValue().getBytes(UTF_8).length)
                .sum();
        if (bytes > MAX_ENV_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE, "The command's variables are over the limit of 6 MiB in all. Use a file or stdin.");
        }
        return new Command(
                script, cwd, Collections.unmodifiableMap(merged), stdin, timeout, shell, mergesOutput, readsProfile);
    }

    /** Gives the command these bytes as its input, each time it runs. */
    public Command withStdin(byte[] bytes) {
        byte[] copy = bytes.clone();
        return new Command(
                script, cwd, env, () -> new ByteArrayInputStream(copy), timeout, shell, mergesOutput, readsProfile);
    }

    /**
     * Streams input to the command. The stream's end closes the command's stdin; if reading fails, the command is
     * ended without ever seeing an end of input. The caller closes the stream.
     */
    public Command withStdin(InputStream stream) {
        return new Command(script, cwd, env, () -> stream, timeout, shell, mergesOutput, readsProfile);
    }

    /** Ends the command after this long. Time spent starting the sandbox or waiting for a turn does not count. */
    public Command withTimeout(Duration limit) {
        if (!limit.isPositive() || limit.compareTo(MAX_TIMEOUT) > 0) {
            throw new MikanException(Kind.INVALID, "A timeout must be above zero and at most a year, such as 30 s.");
        }
        return new Command(script, cwd, env, stdin, limit, shell, mergesOutput, readsProfile);
    }

    /**
     * Runs in this shell instead of {@code sh}. If the sandbox lacks it, the command exits with 127 and says so.
     *
     * @param name {@link #AUTO_SHELL}, or the name or path of a shell with the syntax of {@code sh}, such as bash or zsh
     */
    public Command withShell(String name) {
        if (!SHELL.matcher(name).matches()) {
            throw new MikanException(
                    Kind.INVALID, "That is not a shell. Give auto, or a name or path with no options, such as bash.");
        }
        return new Command(script, cwd, env, stdin, timeout, name, mergesOutput, readsProfile);
    }

    /** Sends stderr to stdout inside the sandbox, so that the two arrive in the order in which they were written. */
    public Command withMergedOutput() {
        return new Command(script, cwd, env, stdin, timeout, shell, true, readsProfile);
    }

    /**
     * Has the shell first read {@code ~/.bash_profile} or else {@code ~/.profile}, as a login does. It does not read {@code
     * /etc/profile}, which would reset {@code PATH}.
     */
    public Command withProfile() {
        return new Command(script, cwd, env, stdin, timeout, shell, mergesOutput, true);
    }

    public boolean readsProfile() {
        return readsProfile;
    }

    public String shell() {
        return shell;
    }

    public boolean mergesOutput() {
        return mergesOutput;
    }

    public String script() {
        return script;
    }

    public Optional<String> cwd() {
        return Optional.ofNullable(cwd);
    }

    /** Its own variables, without the vault's. */
    public Map<String, String> env() {
        return env;
    }

    /** A new stream over the bytes that were given, or the one stream that was given. */
    public Optional<InputStream> stdin() {
        return Optional.ofNullable(stdin).map(Supplier::get);
    }

    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeout);
    }

    private static String checked(String what, String text) {
        if (text.indexOf('\0') >= 0 || !UTF_8.newEncoder().canEncode(text)) {
            throw new MikanException(
                    Kind.INVALID,
                    "The " + what + " holds a NUL or is not valid Unicode. Pass binary data on stdin instead.");
        }
        return text;
    }
}
